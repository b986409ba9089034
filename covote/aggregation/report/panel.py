"""The report of `covote aggregate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel import Panel
from covote.aggregation.panel.validation import HeldOut, suspects
from covote.aggregation.report import charts
from covote.aggregation.report.findings import (
    Findings,
    Source,
    calibration,
    calibration_error,
    find,
)
from covote.aggregation.report.imbalance import imbalance_note
from covote.aggregation.report.page import write_page
from covote.aggregation.report.pictures import thumbnail
from covote.core.errors import some

MAX_CARDS, MAX_WORKERS, MAX_CLASSES, MAX_MATRICES = 18, 15, 30, 8
SURE = 0.9
ENOUGH_GOLD = 100  # With less, the report warns that its check is rough.
UNEVEN_GOLD = (
    "These votes were collected adaptively, and gold items got other votes than the rest. The "
    "accuracy below is therefore biased. The command covote status has an unbiased estimate."
)


@dataclass(frozen=True)
class Card:
    item: str
    picture: str
    label: str
    probability: float
    rival: str  # The runner-up, or the gold label.
    rival_probability: float
    votes: str


def write_report(
    path: Path,
    evidence: Evidence,
    panel: Panel,
    pictures: Mapping[str, Path],
    simulated: Sequence[str],
    has_sample: bool,
) -> None:
    """Write one HTML file that needs nothing beside it."""
    probabilities = panel.probas_.to_numpy()
    labels = panel.probas_.columns.get_indexer(pd.Index(panel.labels_))
    check, workers = panel.check(), panel.workers_
    held_out, findings = check.trusted, find(evidence, labels, check.trusted)
    wrong = suspects(evidence, check.held_out) if check.held_out else np.empty(0, np.intp)
    stated = panel.items_["probability"].to_numpy()
    open_items = np.flatnonzero(evidence.gold == NONE)

    def card(item: int, classes: Sequence[int], shares: Sequence[float]) -> Card:
        name, (label, rival) = evidence.items[item], (evidence.classes[at] for at in classes)
        picture = thumbnail(pictures[name]) if name in pictures else ""
        return Card(name, picture, label, shares[0], rival, shares[1], _tally(evidence, item))

    def gold_cards(held: HeldOut, ranked: Ints) -> list[Card]:
        classes = np.column_stack([held.label, held.truth])
        shares = np.column_stack([held.probability, held.truth_probability])
        return [card(held.item[at], classes[at], shares[at]) for at in ranked[:MAX_CARDS]]

    doubtful, suspect, bins = [], [], None
    for item in _most_doubtful(evidence, stated):
        top = np.argsort(-probabilities[item].round(6), kind="stable")[:2]
        doubtful.append(card(item, top.tolist(), probabilities[item, top].tolist()))
    if held_out:
        bins = calibration(held_out)
    if check.held_out:
        suspect = gold_cards(check.held_out, wrong)
        if not len(open_items):
            stated = check.held_out.probability
            doubtful = gold_cards(check.held_out, np.argsort(stated, kind="stable"))
    shown, shares = _most_confused(findings, len(evidence.classes)), panel.class_shares_
    warnings = []
    if held_out:
        warnings = [
            UNEVEN_GOLD * evidence.adaptive,
            imbalance_note(evidence.classes, held_out.truth),
        ]
    write_page(
        path,
        "panel.html",
        simulated=simulated,
        warning=" ".join(filter(None, warnings)),
        evidence=evidence,
        findings=findings,
        check=check,
        has_sample=has_sample,
        notes=panel.notes_,
        shares=list(shares.nlargest(MAX_CLASSES, "share").itertuples()),
        models=list(panel.models_.itertuples()),
        rough=held_out is not None and len(held_out.item) < ENOUGH_GOLD,
        open_items=len(open_items),
        sure_from=SURE,
        sure=int((stated[open_items] >= SURE).sum()),
        accuracy=findings.accuracy.to_dict("records"),
        accuracy_chart=held_out and charts.accuracy_chart(findings.accuracy),
        calibration_chart=bins is not None and charts.calibration_chart(bins),
        calibration_error=bins is not None and calibration_error(bins),
        sureness_chart=charts.sureness_chart(stated[open_items] if len(open_items) else stated),
        matrices=[
            (source.name, charts.confusion_chart(source, truth, evidence.classes, shown))
            for source, truth in _first_and_last(findings.confusions)
        ],
        classes_shown=len(shown),
        workers_chart=len(workers) and charts.workers_chart(workers),
        guessing=int(workers["guessing"].sum()),
        workers=list(workers.nsmallest(MAX_WORKERS, "accuracy").itertuples()),
        doubtful=doubtful,
        suspect=suspect,
        suspects=len(wrong),
    )


def _most_doubtful(evidence: Evidence, stated: Floats) -> list[int]:
    """An item that nobody has looked at is no puzzle, so those come last."""
    ranked = np.argsort(stated + ~evidence.seen(), kind="stable")
    return [int(item) for item in ranked[evidence.gold[ranked] == NONE][:MAX_CARDS]]


def _tally(evidence: Evidence, item: int) -> str:
    labels = pd.Series(np.sort(evidence.votes.label[evidence.votes.item == item]))
    times = labels.value_counts()
    parts = (
        f"{evidence.classes[at]}\N{NO-BREAK SPACE}×{n}"
        for at, n in zip(times.index, times, strict=True)
    )
    return some(parts, 4) or "none"


def _most_confused(findings: Findings, classes: int) -> Ints:
    errors = np.zeros(classes)
    for source, truth in findings.confusions:
        wrong = (truth != NONE) & (truth != source.label)
        errors += np.bincount(np.append(truth[wrong], source.label[wrong]), minlength=classes)
    return np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])


def _first_and_last(matrices: list[tuple[Source, Ints]]) -> list[tuple[Source, Ints]]:
    """Where there are too many, models give way to the combined result, which comes last."""
    return matrices[:-1][: MAX_MATRICES - 1] + matrices[-1:]
