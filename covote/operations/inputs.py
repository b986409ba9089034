"""Reads what an analysis works on: a table of votes or a study, with scores and gold."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from covote.aggregation.evidence import Evidence
from covote.aggregation.reading import Table, gather, no_votes, read_gold, read_scores, read_votes
from covote.core.errors import InputError
from covote.core.tables import read_table


@dataclass(frozen=True)
class Inputs:
    evidence: Evidence
    pictures: dict[str, Path]  # By item; empty unless the source is a study.
    simulated: list[str]  # Sentences on what is simulated; empty for real data.
    files: list[Path]

    def sentences(self) -> list[str]:
        """What was read, what was left out, and what is simulated."""
        simulated = [f"SIMULATED DATA. {' '.join(self.simulated)}"] if self.simulated else []
        return [f"Read {self.evidence.summary()}", *self.evidence.notes, *simulated]

    def protect_from(self, outputs: Iterable[Path]) -> None:
        """Refuse to write over a file that was read."""
        for output in outputs:
            if output.exists() and any(output.samefile(path) for path in self.files):
                raise InputError(f"{output} is an input, and would be lost. Choose another --out.")


def read_class_prior(path: Path | None) -> dict[str, float] | None:
    if path is None:
        return None

    shares: dict[str, float] = {}
    for row, label, share in read_table(path, ["label", "share"])[["label", "share"]].itertuples():
        if label in shares:
            raise InputError(f"{path}, row {row}: {label!r} is listed twice. Remove one row.")
        try:
            shares[label] = _share(share)
        except ValueError:
            raise InputError(
                f"{path}, row {row}: the share is {share!r}. Make it a number, such as 0.25."
            ) from None
    return shares


def _share(typed: str) -> float:
    """Shares are rescaled, so percentages serve. "1,200" may be 1200 or 1.2, and is refused."""
    number = typed.removesuffix("%").strip()
    if not re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        number = number.replace(",", ".")
    return float(number) / (100 if typed.endswith("%") else 1)


def read_inputs(
    source: Path | None,
    scores: list[Path] | None,
    gold: Path | None,
    *,
    test_runs: bool = False,
    logits: bool = False,
    columns: Mapping[str, str | None] | None = None,
    wide: bool = False,
    needs_votes: bool = True,
) -> Inputs:
    """Read a table of votes or a study. Score and gold files add to a study's own.

    `columns` holds the values of the flags for columns, by role; the role of gold is "truth".
    """
    score_files = list(scores or [])
    gold_files = [gold] if gold else []
    named = None if columns is None else {role: name for role, name in columns.items() if name}
    if named and "truth" in named and not gold:
        raise InputError("--gold-column names a column of the gold file. Give that with --gold.")
    if source is None or not source.is_dir():
        if test_runs:
            raise InputError(
                f"--test-runs needs a study folder, and {source or 'this'} is not one."
            )
        evidence = gather(
            read_votes(source, named, wide) if source else no_votes(),
            [read_scores(path, named) for path in score_files],
            [read_gold(path, named) for path in gold_files],
            logits=logits,
        )
        return Inputs(evidence, {}, [], [*filter(None, [source]), *score_files, *gold_files])

    if wide or (named or {}).keys() - {"item", "truth"}:
        raise InputError(f"{source} is a study, whose votes need no flags for columns. Drop them.")

    from covote.study.evidence import study_evidence

    study = study_evidence(source, test_runs, needs_votes)
    score_files = list({path.resolve(): path for path in study.score_files + score_files}.values())
    evidence = gather(
        Table(study.votes, "The study's votes"),
        [read_scores(path, named) for path in score_files],
        [Table(study.gold, "The study's gold"), *(read_gold(path, named) for path in gold_files)],
        classes=study.classes,
        items=list(study.pictures),
        logits=logits,
        needs_votes=needs_votes,
    )
    return Inputs(evidence, study.pictures, study.simulated, score_files + gold_files)
