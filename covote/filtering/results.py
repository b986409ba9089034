"""A filtering study's labels, its classifier, and its report by round."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from covote.aggregation.proportions import with_accuracy
from covote.aggregation.report.page import write_page
from covote.core import plots
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.filtering.methods import evidence
from covote.filtering.methods.dataset import ANSWERS, UNKNOWN, Dataset, Floats, hidden_counts
from covote.filtering.methods.evidence import LabelPosterior
from covote.filtering.record import Record
from covote.filtering.training import train
from covote.imaging.likeness import Fingerprints
from covote.ml.backbone import Backbone
from covote.study.evidence import SIMULATED
from covote.study.files.manifest import read_preparation
from covote.study.files.origins import read_origins
from covote.study.tasks.filtering import AGREE, DISAGREE

SOURCES = {"expert": plots.TOGETHER, "crowd": plots.PEOPLE, "model": plots.MODELS}
CLASSIFIER = "classifier"
DECIMALS = 4


def write_results(record: Record, backbone: Backbone, folder: Path) -> pd.DataFrame:
    """Return the rows of `rounds.csv`. Round 0 is the experts' labels alone."""
    settings, design = record.study.settings.filter, record.study.settings.design
    mark = {"simulated": 1} if record.simulated else {}
    with train(record, backbone, settings.fine_tune_epochs) as trained:
        dataset, rows = trained.dataset, []
        for number in progress(range(record.round_status.rounds + 1), "Going through the rounds"):
            so_far = record.answers[record.answers["round"] <= number]
            labels = label(dataset, so_far, evidence.infer(dataset, so_far))
            rows.append(_describe(number, dataset, so_far, labels))
        seen = Fingerprints(trained.embeddings.fingerprints.rows[trained.targets.any(axis=1)])
        name = f"{SIMULATED}-" * record.simulated + f"{backbone.name}-filtered"
        prepared = read_preparation(record.study.folder)
        backbone.save(
            folder / CLASSIFIER, name, trained.head, design.classes, seen, design.seed, prepared
        )
    labels = labels.assign(item=record.names, label=np.array(design.classes)[labels["label"]])
    columns = ["item", "label", "source", "probability", "answers"]
    listed = labels[columns].round(DECIMALS).assign(**mark)
    write_table(read_origins(record.study.folder).complete(listed), folder / "labels.csv")
    rounds = pd.DataFrame(rows)
    write_table(rounds.round(DECIMALS).assign(**mark), folder / "rounds.csv")
    _write_report(record, backbone.name, rounds, labels, folder / "report.html")
    return rounds


def label(dataset: Dataset, answers: pd.DataFrame, posterior: LabelPosterior) -> pd.DataFrame:
    """A row a picture. Under either method, its label is the most probable, given every answer."""
    pictures, chosen = answers["picture"].to_numpy(), posterior.probabilities.argmax(axis=1)
    verdicts = (answers["answer"] == AGREE).astype(int) - (answers["answer"] == DISAGREE)
    on_chosen = answers["proposal"] == chosen[pictures]
    by_crowd = np.bincount(pictures, verdicts * on_chosen, len(chosen)) > 0
    return pd.DataFrame(
        {
            "label": chosen,
            "source": np.select([dataset.labels != UNKNOWN, by_crowd], [*SOURCES][:2], "model"),
            "probability": posterior.probabilities[np.arange(len(chosen)), chosen],
            "answers": np.bincount(pictures, minlength=len(chosen)),
        }
    )


def _describe(
    number: int, dataset: Dataset, so_far: pd.DataFrame, labels: pd.DataFrame
) -> dict[str, float]:
    new = so_far[so_far["round"] == number]
    hidden = hidden_counts(new)
    with np.errstate(invalid="ignore"):
        accept_right, accept_wrong = hidden[:, 0] / hidden.sum(axis=1)
    return {
        "round": number,
        "workers": new["worker"].nunique(),
        "answers": len(new),
        **{answer: int((new["answer"] == answer).sum()) for answer in ANSWERS},
        "hidden": int(hidden.sum()),
        "accept_right": accept_right,
        "accept_wrong": accept_wrong,
        **{source: int((labels["source"] == source).sum()) for source in SOURCES},
        "expected_accuracy": labels["probability"][dataset.pool].mean(),
        "fillers": int(new["filler"].sum()),
        "hidden_right": int(hidden[0].sum()),
        "accepted_right": int(hidden[0, 0]),
        "hidden_wrong": int(hidden[1].sum()),
        "accepted_wrong": int(hidden[1, 0]),
    }


def _write_report(
    record: Record, model: str, rounds: pd.DataFrame, labels: pd.DataFrame, path: Path
) -> None:
    by_class = pd.crosstab(labels["label"], labels["source"]).reindex(
        index=record.study.settings.design.classes, columns=list(SOURCES), fill_value=0
    )
    by_class["probability"] = labels.query("source != 'expert'").groupby("label").probability.mean()
    write_page(
        path,
        "rounds.html",
        home="covote.filtering",
        simulated=["The answers come from simulated participants."] * record.simulated,
        warning=record.round_status.unfinished,
        on_hidden=hidden_sentences(hidden_counts(record.answers)),
        settings=record.study.settings.filter,
        model=model,
        rounds=rounds.astype(object).where(rounds.notna(), None).to_dict("records"),
        classes=by_class.astype(object).where(by_class.notna(), None).to_dict("index"),
        sources_chart=_chart(_draw_sources, rounds, record.simulated),
        accuracy_chart=_chart(_draw_accuracy, rounds, record.simulated),
    )


def hidden_sentences(counts: Floats) -> str:
    """Whether workers tell right proposals from wrong ones, by `hidden_counts`."""
    if not counts.sum(axis=1).all():
        return "Too few have been answered to measure the workers."
    table = with_accuracy(pd.DataFrame({"answers": counts.sum(axis=1), "correct": counts[:, 0]}))
    right, wrong = table.round(3).to_dict("records")
    figures = (
        f"{row['correct']:,.0f} of {row['answers']:,.0f} {kind} proposals ({row['accuracy']:.1%}, "
        f"95% interval {row['low']:.1%} to {row['high']:.1%})"
        for kind, row in (("right", right), ("wrong", wrong))
    )
    verdict = "The intervals overlap, so it is not yet clear that they can tell the two apart."
    if right["low"] > wrong["high"]:
        verdict = "So they accept right proposals more often than wrong ones."
    elif right["high"] < wrong["low"]:
        verdict = "So they accept wrong proposals more often. Check the instructions and the gold."
    return f"Over all rounds, workers accepted {' and '.join(figures)}. {verdict}"


def _chart(
    draw: Callable[[Axes, pd.DataFrame], None], rounds: pd.DataFrame, simulated: bool
) -> str:
    with plots.figure(plots.WIDTH, 3.4) as drawn:
        draw(axes := drawn.subplots(), rounds)
        axes.set(xlabel="After round" + " (simulated)" * simulated, xticks=rounds["round"])
        return plots.data_url(plots.svg(drawn))


def _draw_sources(axes: Axes, rounds: pd.DataFrame) -> None:
    below = np.zeros(len(rounds))
    for source, colour in SOURCES.items():
        axes.bar(rounds["round"], rounds[source], 0.7, below, color=colour, label=source)
        below += rounds[source].to_numpy()
    axes.legend(reverse=True, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(title="Labels by their source", ylabel="Pictures")


def _draw_accuracy(axes: Axes, rounds: pd.DataFrame) -> None:
    axes.plot(rounds["round"], rounds["expected_accuracy"], "o-", c=plots.TOGETHER, clip_on=False)
    axes.set(title="Expected accuracy in the pool", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
