"""Writes report.html, and its figures as files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from covote.aggregation.behaviour import wording
from covote.aggregation.behaviour.analysis import Analysis
from covote.aggregation.behaviour.charts import Dot, dot_chart, line_chart
from covote.aggregation.behaviour.consistency import MIN_SHARED, MIXED, MODELS, POOLED
from covote.aggregation.behaviour.experiment import EVERYONE, OVERALL
from covote.aggregation.behaviour.reliance import ANY, RIGHT, WRONG
from covote.aggregation.behaviour.sources import ADVISED, COMBINED, MODEL, PEOPLE
from covote.aggregation.behaviour.wording import Row, rows_of
from covote.aggregation.evidence import ADAPTIVE_WARNING
from covote.aggregation.report.imbalance import imbalance_note
from covote.aggregation.report.page import write_page
from covote.core import plots

MAX_LINES = 6  # Models in one plot of error consistency by condition.
MAX_DOTS = 12
_SOURCES = {
    PEOPLE: plots.PEOPLE,
    MODEL: plots.MODELS,
    ADVISED: "#9d3c9d",
    COMBINED: plots.TOGETHER,
}


@dataclass(frozen=True)
class Picture:
    source: str
    file: str
    alt: str


@dataclass(frozen=True)
class Finding:
    sentences: list[str]
    pictures: list[Picture]


def source_findings(analysis: Analysis) -> Iterator[tuple[list[Row], list[str]]]:
    """Yield each group's and model's rows of sources, with their sentences."""
    for group, model in analysis.sources[["group", "model"]].drop_duplicates().to_numpy():
        sources = rows_of(analysis.sources, group=group, model=model)
        comparisons = rows_of(analysis.comparisons, group=group, model=model)
        yield sources, wording.source_sentences(sources, comparisons)


def headlines(analysis: Analysis) -> list[str]:
    """What the command prints."""
    relying = analysis.reliance["group"].unique()
    return [
        *(sentences[0] for _, sentences in source_findings(analysis)),
        *wording.performance_sentences(analysis.performance),
        *(wording.reliance_sentences(analysis.reliance, group)[0] for group in relying),
        *filter(None, [_imbalance(analysis)]),
    ]


def _imbalance(analysis: Analysis) -> str:
    gold = analysis.experiment.trials.drop_duplicates("item")["truth"].to_numpy()
    return imbalance_note(analysis.experiment.evidence.classes, gold)


def write_report(folder: Path, analysis: Analysis, simulated: Sequence[str]) -> None:
    evidence, figures = analysis.experiment.evidence, _Figures(folder, analysis, bool(simulated))
    relying = analysis.reliance["group"].unique()
    write_page(
        folder / "report.html",
        "behaviour.html",
        simulated=simulated,
        warning=f"{ADAPTIVE_WARNING * evidence.adaptive} {_imbalance(analysis)}".strip(),
        analysis=analysis,
        say=wording,
        names=figures.names,
        sources=[
            Finding(said, [figures.sources(rows)]) for rows, said in source_findings(analysis)
        ],
        performance=Finding(
            wording.performance_sentences(analysis.performance), list(figures.performance())
        ),
        reliance=[
            Finding(
                wording.reliance_sentences(analysis.reliance, group), list(figures.reliance(group))
            )
            for group in relying
        ],
        consistency=Finding(
            wording.consistency_sentences(analysis.consistency), list(figures.consistency())
        ),
        is_pooled=bool((analysis.consistency["method"] == POOLED).any()),
        min_shared=MIN_SHARED,
        notes=[f"Read {evidence.summary()}", *evidence.notes, *analysis.notes],
    )


class _Figures:
    def __init__(self, folder: Path, analysis: Analysis, simulated: bool) -> None:
        self._folder, self._analysis, self._experiment = folder, analysis, analysis.experiment
        self._mark = " (simulated)" * simulated  # A figure may travel without its report.
        twice = "final_accuracy" in set(analysis.performance["measure"])
        words = self._experiment.confidence_words
        ends = (
            f"{end:g} {plots.short(words[end], 9)}" for end in sorted(words)[:: len(words) - 1 or 1]
        )
        rating = f"Mean, {' to '.join(ends)}" if words else "Mean rating"
        self.names = {
            "accuracy": "Accuracy of first answers" if twice else "Accuracy",
            "final_accuracy": "Accuracy of final answers",
            "unanswered": "Trials without an answer",
            "confidence": "Confidence",
            "final_confidence": "Confidence after advice",
            "time": "Time to answer",
        }
        self._axes = {
            "accuracy": "Correct",
            "final_accuracy": "Correct",
            "unanswered": "Share of trials",
            "confidence": rating,
            "final_confidence": rating,
            "time": f"Geometric mean, {plots.short(self._experiment.time_unit, 24)}",
        }

    def sources(self, rows: list[Row]) -> Picture:
        group, model = rows[0]["group"], rows[0]["model"]
        dots = [Dot(row["source"].capitalize(), row, _SOURCES[row["source"]]) for row in rows]
        title = _titled(f"People and {model}", group)
        return self._saved(dot_chart(title, f"Correct{self._mark}", "share", dots), title)

    def performance(self) -> Iterator[Picture]:
        table, people = self._analysis.performance, self._analysis.people
        for measure in (name for name in self.names if name in set(table["measure"])):
            title, unit = self.names[measure], wording.MEASURES[measure][0]
            axis, own = self._axes[measure] + self._mark, table[table["measure"] == measure]
            if measure == "final_accuracy":  # Whoever answered once is there to be compared with.
                once = table[(table["measure"] == "accuracy") & ~table["group"].isin(own["group"])]
                own = table.loc[own.index.union(once.index)]
            overall = rows_of(own, condition=OVERALL)
            lines: dict[str, dict[str, Row]] = {}
            if len(overall) > 1 or not self._experiment.conditions:
                column = "median_time" if measure == "time" else measure
                each = {group: rows[column].tolist() for group, rows in people.groupby("group")}
                dots = [Dot(row["group"], row, individuals=each[row["group"]]) for row in overall]
                yield self._saved(dot_chart(title, axis, unit, dots), title)
            for row in (row for row in rows_of(own) if row["condition"] != OVERALL):
                lines.setdefault(row["group"], {})[row["condition"]] = row
            if lines:
                title += " by condition"
                chart = line_chart(title, ("Condition", axis), unit, self._conditions, lines)
                yield self._saved(chart, title)

    def reliance(self, group: str) -> Iterator[Picture]:
        table = self._analysis.reliance
        table = table[(table["group"] == group) & (table["measure"] != "taken")]
        verb = "Switched to" if (table["measure"] == "switched").any() else "Agreed with"
        axis = f"{verb} the advice{self._mark}"
        colours = {ANY: plots.QUIET, RIGHT: plots.PEOPLE, WRONG: plots.TOGETHER}
        dots = [
            Dot(f"{row['advice'].capitalize()} advice", row, colours[row["advice"]])
            for row in rows_of(table, by="")
            if row["advice"] in colours
        ]
        title = _titled("Reliance", group)
        yield self._saved(dot_chart(title, axis, "share", dots), title)
        for by in filter(None, table["by"].unique()):
            levels = [row["level"] for row in rows_of(table, by=by, advice=ANY)]
            lines = {
                f"{kind.capitalize()} advice": {
                    row["level"]: row for row in rows_of(table, by=by, advice=kind)
                }
                for kind in (RIGHT, WRONG)
            }
            title = _titled(f"Reliance by {by}", group)
            chart = line_chart(title, (by.capitalize(), axis), "share", levels, lines)
            yield self._saved(chart, title)

    def consistency(self) -> Iterator[Picture]:
        table, axis = self._analysis.consistency, f"κ{self._mark}"
        colours = {MIXED: plots.TOGETHER, MODELS: plots.MODELS}
        groups = [group for group in self._experiment.groups if group in set(table["group"])]
        for group in groups or [""] * bool(len(table)):
            own = rows_of(table[table["group"].isin([group, ""])])
            dots = [
                Dot(_observers(row), row, colours.get(row["kind"], plots.PEOPLE))
                for row in own
                if row["condition"] == OVERALL
            ]
            title = _titled("Error consistency", group)
            yield self._saved(dot_chart(title, axis, "number", dots[:MAX_DOTS], zero=True), title)
            lines: dict[str, dict[str, Row]] = {}
            for row in (row for row in own if row["condition"] != OVERALL):
                lines.setdefault(_observers(row), {})[row["condition"]] = row
            if lines := dict(list(lines.items())[:MAX_LINES]):
                title = _titled("Error consistency by condition", group)
                chart = line_chart(title, ("Condition", axis), "number", self._conditions, lines)
                yield self._saved(chart, title)

    @property
    def _conditions(self) -> list[str]:
        return self._experiment.conditions

    def _saved(self, svg: bytes, title: str) -> Picture:
        stem = "-".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:80]
        files = (f"figures/{stem}{f'-{n}' * (n > 1)}.svg" for n in count(1))
        file = next(file for file in files if not (self._folder / file).exists())
        (self._folder / "figures").mkdir(exist_ok=True)
        (self._folder / file).write_bytes(svg)
        return Picture(plots.data_url(svg), file, f"{title}, with 95% intervals")


def _titled(title: str, group: str) -> str:
    return title if group in (EVERYONE, "") else f"{title}: {group}"


def _observers(row: Row) -> str:
    name = wording.observers(row)
    return name if row["kind"] == MODELS else name[0].upper() + name[1:]
