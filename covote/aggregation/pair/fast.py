"""The fast sampler: latent scores are integrated out, and only the parameters are drawn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import effective_draws
from covote.aggregation.pair.hamiltonian import hamiltonian_batches
from covote.aggregation.pair.importance import importance_sample
from covote.aggregation.pair.mode import Peak, find_peak
from covote.aggregation.pair.normal import SETTLED, nearest_normal
from covote.aggregation.pair.parameters import Layout
from covote.aggregation.pair.posterior import Diagnostics, PairPosterior

APPROXIMATION = "normal approximation"
SAVED_DRAWS = 1000
MAX_FOR_IMPORTANCE = 30  # Parameters. With more, the weights are too uneven to be worth trying.
EFFORTS = (1, 4, 16, 64, 256)
# Uneven weights more often come from a rough integration than from an odd posterior, and on a rough
# density a Markov chain crawls.
EFFORT_BEFORE_CHAIN = 64
MAX_ERROR = 0.5  # Of the integration, in posterior standard deviations.
EARLY_ERROR = 0.4  # Lower, so that a whole chain seldom fails where its first batch passed.
CHECK_EFFORT, CHECK_BATCHES = 8, 5
WANTED_DRAWS, WANTED_WHEN_QUICK = 250, 70  # Effective ones.
Drawn = tuple[Array, Diagnostics]


def sample_fast(data: PairData, rng: np.random.Generator, quick: bool = False) -> PairPosterior:
    """Draw from the posterior, and go on until the draws can be trusted.

    `quick` is for a fit that is pooled with others. It takes fewer draws, and with many parameters
    it takes the nearest normal distribution if that settles.
    """
    wanted = WANTED_WHEN_QUICK if quick else WANTED_DRAWS
    # The matrices are tiny: more threads would only spin, and could change the last digits.
    with threadpool_limits(1):
        many = Layout(data).size > MAX_FOR_IMPORTANCE
        if quick and many and (normal := _approximate(data, rng)):
            return normal
        for effort in EFFORTS:
            peak = find_peak(data, rng, effort)
            error_at = partial(_integration_error, data, peak, effort, rng)
            drawn = None if many else _weigh(peak, wanted, rng)
            if not (drawn or many) and data.latent and effort < EFFORT_BEFORE_CHAIN:
                continue
            if not drawn:
                chain = _start_chain(peak, many, rng)
                # A chain is dear, so its first batch shows whether the rest would be in vain.
                if effort < EFFORTS[-1] and error_at(next(chain), EARLY_ERROR) > EARLY_ERROR:
                    continue
                drawn = _finish_chain(chain, wanted)
            points, diagnostics = drawn
            if (error := error_at(points, MAX_ERROR)) <= MAX_ERROR:
                break

    warnings = []
    if (effective := float(diagnostics["effective_draws"])) < 0.4 * wanted:
        warnings.append(
            f"The worst parameter has only {effective:.0f} effective draws, so its interval is "
            "rough. The data say little about it; more gold items would help."
        )
    if error > MAX_ERROR:
        warnings.append(
            f"Integrating the latent scores may have moved a mean by {error:.1f} standard "
            "deviations. Check the result with the nuts sampler."
        )
    return _posterior(data, points, diagnostics | {"integration_error": error}, warnings)


def _posterior(
    data: PairData, points: Array, diagnostics: Diagnostics, warnings: list[str]
) -> PairPosterior:
    layout = Layout(data)
    distinct, copies = np.unique(points, axis=0, return_inverse=True)
    flat = np.array([layout.unpack(x)[0].flat for x in distinct])[copies.ravel()]
    return PairPosterior(data, flat[None], diagnostics, warnings)


def _approximate(data: PairData, rng: np.random.Generator) -> PairPosterior | None:
    peak = find_peak(data, rng)
    normal = nearest_normal(peak.density, peak.mode, peak.spread, rng)
    if not normal.last_step < SETTLED:
        return None
    diagnostics: Diagnostics = {"method": APPROXIMATION, "last_step": normal.last_step}
    return _posterior(data, normal.sample(WANTED_DRAWS, rng), diagnostics, [])


def _weigh(peak: Peak, wanted: int, rng: np.random.Generator) -> Drawn | None:
    """Return draws by importance sampling, unless its weights cannot be trusted."""
    weighted = importance_sample(peak, wanted, rng)
    if not weighted.trusted(wanted):
        return None
    return weighted.resampled(SAVED_DRAWS, rng), {
        "method": "importance sampling",
        "effective_draws": weighted.effective,
        "pareto_k": weighted.pareto_k,
    }


def _start_chain(peak: Peak, many: bool, rng: np.random.Generator) -> Iterator[Array]:
    if not many:
        root = np.linalg.cholesky(peak.spread).astype(float)
        return hamiltonian_batches(peak.density, peak.mode, root, rng)
    # The curvature at the mode says little of a class that is never missed, or never chosen.
    normal = nearest_normal(peak.density, peak.mode, peak.spread, rng)
    return hamiltonian_batches(peak.density, normal.mean, normal.root, rng)


def _finish_chain(chain: Iterator[Array], wanted: int) -> Drawn:
    for points in chain:
        if (effective := float(effective_draws(points).min())) >= 0.8 * wanted:
            break
    return points, {"method": "Hamiltonian Monte Carlo", "effective_draws": effective}


def _integration_error(
    data: PairData, peak: Peak, effort: int, rng: np.random.Generator, points: Array, limit: float
) -> float:
    """How far a finer, independent integration would move any mean, in standard deviations.

    To first order, an error in the log density moves the means by the covariance times its
    average gradient. The average has noise of its own, which overstates the error, so a check
    that fails goes on to more draws before it is believed.
    """
    if not data.latent:
        return 0.0
    finer = Density(data, peak.mode, peak.class_probs, CHECK_EFFORT * effort, rng)
    spread = np.cov(points.T) + 1e-12 * np.eye(len(peak.mode))
    errors = []
    for batch in rng.choice(points, (CHECK_BATCHES, max(4, len(peak.mode) // 2))):
        for x in batch:
            finer.redraw()
            errors.append(finer.gradient(x) - peak.density.gradient(x))
        shifts = spread @ np.mean(errors, axis=0) / np.sqrt(np.diag(spread))
        if (error := float(np.abs(shifts).max())) <= limit:
            break
    return error
