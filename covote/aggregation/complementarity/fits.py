"""One fit, as a job that any process can run, and what is kept of it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from covote.aggregation.pair.class_posterior import PREDICTIVE_DRAWS, class_posterior
from covote.aggregation.pair.data import PairData
from covote.aggregation.pair.fast import APPROXIMATION, sample_fast
from covote.aggregation.pair.parameters import tags
from covote.aggregation.pair.posterior import Diagnostics
from covote.core.files import whole_file

KEPT_DRAWS = 200


@dataclass(frozen=True)
class Fit:
    label: list[int]  # The likeliest class of each held-out item.
    rho: list[float]  # Posterior draws.
    parameters: dict[str, list[float]]  # Mean, sd, low and high; a class is named by its number.
    diagnostics: Diagnostics
    warnings: list[str]

    def save(self, path: Path) -> None:
        with whole_file(path) as draft:
            draft.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Fit | None":
        """Return None if the fit was never saved, or its file is damaged."""
        try:
            return cls(**json.loads(path.read_text(encoding="utf-8")))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def fingerprint(data: PairData, seed: int) -> str:
    """Name a fit by all that decides its result.

    The name also seeds the fit, so its result depends on no order, process or other fit.
    """
    kinds = [(member.person, member.levels, member.scores is None) for member in data.members]
    digest = hashlib.sha256(repr((seed, data.per_class, len(data.gold), kinds)).encode())
    answers = [array for member in data.members for array in (member.label, member.level)]
    for array in (data.gold, data.class_prior, *answers, *data.observed.values()):
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()[:32]


def saved_path(folder: Path, key: str) -> Path:
    """Another release may fit differently, so it does not reuse these."""
    return folder / f"{version('covote')}-{key}.json"


def run_fit(key: str, data: PairData) -> tuple[str, Fit]:
    rng = np.random.default_rng(int(key, 16))
    posterior = sample_fast(data, rng, quick=True)
    draws = posterior.thinned(PREDICTIVE_DRAWS)
    class_probs = class_posterior(data.only(data.unknown), draws, rng)
    # Classes can tie, as when two people disagree. The first of them must not be favoured.
    label = (class_probs + 1e-12 * rng.random(class_probs.shape)).argmax(axis=1)
    summary = posterior.summary([str(number) for number in range(data.classes)])
    if posterior.diagnostics["method"] == APPROXIMATION:
        # It misses the long tail of a class that is never missed, or never chosen wrongly.
        for row in data.latent:
            by_class = summary.index.str.contains(f"_{tags(data)[row]}[", regex=False)
            summary.loc[by_class, ["sd", "low", "high"]] = np.nan
    return key, Fit(
        label.tolist(),
        [round(float(draw.rho[0]), 5) for draw in posterior.thinned(KEPT_DRAWS)],
        dict(zip(summary.index, summary.to_numpy().tolist(), strict=True)),
        posterior.diagnostics,
        posterior.warnings,
    )
