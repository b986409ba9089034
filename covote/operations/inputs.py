"""Reads what an analysis works on: a table of votes or a study, with scores and gold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from covote.aggregation.evidence import Evidence
from covote.aggregation.reading import (
    ReadingOptions,
    gather,
    no_votes,
    read_gold,
    read_scores,
    read_votes,
)
from covote.aggregation.reading.embeddings import (
    embedded_items,
    embedding_rows,
    read_embeddings,
    with_embeddings,
)
from covote.aggregation.reading.exports import SIMULATED_VOTES, is_simulated
from covote.core.errors import InputError
from covote.core.tables import read_table


@dataclass(frozen=True)
class Inputs:
    evidence: Evidence
    pictures: dict[str, Path]  # By item; empty unless the source is a study.
    simulated: list[str]  # Sentences on what is simulated; empty for real data.
    files: list[Path]
    logits: bool = False  # Whether the evidence holds the scores as logits.
    study: Path | None = None  # Its folder, if the source is one.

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
    reading: ReadingOptions | None = None,
    *,
    test_runs: bool = False,
    keep_logits: bool = False,
    needs_votes: bool = True,
    embeddings: Path | None = None,
    uses_embeddings: bool = False,
) -> Inputs:
    """Read a table of votes or a study. Score and gold files add to a study's own.

    Scores that are said to be logits go through a softmax, unless the model wants to `keep_logits`.
    A study's own embeddings are read if the model `uses_embeddings`, and no others are given.
    """
    reading = reading or ReadingOptions()
    if "truth" in reading.columns and reading.every_trial and source and source.is_file():
        gold = gold or source
    if "truth" in reading.columns and not gold:
        raise InputError("--gold-column names a column of the gold file. Give that with --gold.")
    logits = keep_logits and reading.scale == "logits"
    files = [path for path in (source, *(scores or []), gold, embeddings) if path]
    graded = [read_gold(gold, reading)] if gold else []
    if source is None or not source.is_dir():
        if test_runs:
            raise InputError(
                f"--test-runs needs a study folder, and {source or 'this'} is not one."
            )
        has_gold = bool(source and gold and source.resolve() == gold.resolve())
        votes = read_votes(source, reading, has_gold) if source else no_votes()
        rows = embedding_rows(read_embeddings(embeddings, reading), votes) if embeddings else None
        evidence = gather(
            votes,
            [read_scores(path, reading) for path in scores or []],
            graded,
            classes=reading.classes,
            abstentions=reading.abstentions,
            scale=reading.scale,
            logits=logits,
            items=embedded_items(rows),
            needs_votes=rows is None,
            every_trial=reading.every_trial,
        )
        simulated = [SIMULATED_VOTES] * is_simulated(votes)
        return Inputs(with_embeddings(evidence, rows), {}, simulated, files, logits)

    if reading.layout or reading.columns.keys() - {"item", "truth"}:
        raise InputError(f"{source} is a study, whose votes need no flags for columns. Drop them.")

    # A table needs no database, and loading one takes a third of a second.
    from covote.study.evidence import collected_evidence, with_study_embeddings
    from covote.study.folder import open_study

    with open_study(source) as study:
        found = collected_evidence(
            study, test_runs, reading, scores or [], graded, logits=logits, needs_votes=needs_votes
        )
    evidence = found.evidence
    if embeddings or uses_embeddings:
        evidence = with_study_embeddings(evidence, source, embeddings, reading)
    return Inputs(evidence, found.pictures, found.simulated, files + found.files, logits, source)
