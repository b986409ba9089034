"""The report of `covote aggregate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.panel import Panel
from covote.aggregation.report.page import write_page
from covote.aggregation.report.pictures import thumbnail

ROWS_SHOWN = 24


def write_report(
    path: Path,
    evidence: Evidence,
    panel: Panel,
    pictures: Mapping[str, Path],
    simulated: Sequence[str],
) -> None:
    """Write one HTML file that needs nothing beside it."""
    doubtful = panel.items_[evidence.gold == NONE].nsmallest(ROWS_SHOWN, "probability")
    write_page(
        path,
        "panel.html",
        simulated=simulated,
        evidence=evidence,
        doubtful=list(doubtful.itertuples()),
        pictures={item: thumbnail(pictures[item]) for item in doubtful.index if item in pictures},
        workers=list(panel.workers_.nsmallest(ROWS_SHOWN, "accuracy").itertuples()),
    )
