"""A filtering study's labels, its classifier, and its report by round."""

from pathlib import Path

import numpy as np
import pandas as pd

from covote.aggregation.report.page import write_page
from covote.core.plots import LINE, MODELS, PEOPLE, QUIET, TOGETHER, data_url, figure, svg
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import ANSWERS, UNKNOWN, Dataset, Floats, hidden_counts
from covote.filtering.methods.evidence import LabelPosterior
from covote.filtering.record import Record
from covote.filtering.training import train
from covote.imaging.likeness import Fingerprints
from covote.ml.backbone import Backbone
from covote.ml.heads import Head
from covote.study.evidence import SIMULATED
from covote.study.files.manifest import read_preparation
from covote.study.files.origins import read_origins
from covote.study.settings.filter import FilterSettings
from covote.study.tasks.filtering import AGREE

SOURCES = {"expert": TOGETHER, "crowd": PEOPLE, "model": MODELS}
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
            logits = trained.logits() if number == record.round_status.rounds else None
            labels = label(dataset, so_far, settings, evidence.infer(dataset, so_far), logits)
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


def label(
    dataset: Dataset,
    answers: pd.DataFrame,
    settings: FilterSettings,
    posterior: LabelPosterior,
    logits: Floats | None = None,
) -> pd.DataFrame:
    """A row a picture. Under either method, its probability weighs every answer as evidence."""
    pictures = answers["picture"].to_numpy()
    if settings.method == "evidence":
        chosen = posterior.probabilities.argmax(axis=1)
        backs = (answers["answer"] == AGREE) & (answers["proposal"] == chosen[pictures])
        by_crowd = np.isin(np.arange(len(chosen)), pictures[backs])
    else:
        given = paper.labels(dataset, answers, settings)
        if logits is None:
            logits = Head.fit(dataset.features, dataset.targets(given)).logits(dataset.features)
        by_crowd = given != UNKNOWN
        chosen = np.where(by_crowd, given, logits.argmax(axis=1))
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
    hidden = hidden_counts(dataset.labels, new)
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
    }


def _write_report(
    record: Record, model: str, rounds: pd.DataFrame, labels: pd.DataFrame, path: Path
) -> None:
    waiting = record.round_status.places - record.round_status.filled
    by_class = pd.crosstab(labels["label"], labels["source"]).reindex(
        index=record.study.settings.design.classes, columns=list(SOURCES), fill_value=0
    )
    by_class["probability"] = labels.query("source != 'expert'").groupby("label").probability.mean()
    write_page(
        path,
        "rounds.html",
        home="covote.filtering",
        simulated=["The answers come from simulated participants."] * record.simulated,
        warning=f"The last round is not over: {waiting:,} more must finish." * bool(waiting),
        settings=record.study.settings.filter,
        model=model,
        rounds=rounds.astype(object).where(rounds.notna(), None).to_dict("records"),
        classes=by_class.astype(object).where(by_class.notna(), None).to_dict("index"),
        chart=data_url(_chart(rounds, record.simulated)),
    )


def _chart(rounds: pd.DataFrame, simulated: bool) -> bytes:
    with figure(9.5, 3.4) as drawn:
        left, right = drawn.subplots(1, 2)
        below = np.zeros(len(rounds))
        for source, colour in SOURCES.items():
            left.bar(rounds["round"], rounds[source], 0.7, below, color=colour, label=source)
            below += rounds[source].to_numpy()
        left.legend(reverse=True, loc="upper left", bbox_to_anchor=(1, 1))
        left.set(title="Labels by their source", ylabel="Pictures")
        right.plot(rounds["round"], 100 * rounds["expected_accuracy"], "o-", color=TOGETHER)
        right.set(title="Expected accuracy in the pool", ylabel="%", ylim=(0, 100))
        right.grid(axis="y", color=LINE)
        for axes in (left, right):
            axes.set(xlabel="After round", xticks=rounds["round"])
        if simulated:
            drawn.suptitle("Simulated participants", color=QUIET, fontsize=9, x=1, ha="right")
        return svg(drawn)
