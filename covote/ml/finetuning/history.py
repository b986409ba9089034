"""A run's loss and validation accuracy, as tables and a plot."""

from pathlib import Path

import pandas as pd
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter
from pydantic import BaseModel

from covote.core.files import whole_file
from covote.core.plots import QUIET, TOGETHER, figure, svg
from covote.core.tables import write_table

PLOT = "training.svg"


class EpochAccuracy(BaseModel):
    epoch: float
    level: str
    noise: int | None
    accuracy: float
    pictures: int


class History(BaseModel):
    losses: list[tuple[float, float]] = []  # epoch, and the mean loss since the last entry
    accuracies: list[EpochAccuracy] = []

    def mean_accuracy(self, epoch: float) -> float:
        values = [row.accuracy for row in self.accuracies if row.epoch == epoch]
        return sum(values) / len(values)


def noise_name(noise: int | None) -> str:
    return "no noise" if noise is None else f"noise {noise}"


def write_history(history: History, folder: Path, title: str) -> None:
    losses = pd.DataFrame(history.losses, columns=["epoch", "loss"])
    write_table(losses, folder / "loss.csv")
    rows = pd.DataFrame([row.model_dump() for row in history.accuracies])
    write_table(rows, folder / "validation.csv")
    with whole_file(folder / PLOT) as draft:
        draft.write_bytes(_plot(history, losses, title))


def _plot(history: History, losses: pd.DataFrame, title: str) -> bytes:
    with figure(9, 3.6) as drawn:
        drawn.suptitle(title, x=0.01, ha="left", color=QUIET)
        left, right = drawn.subplots(1, 2, sharex=True)
        left.plot(losses["epoch"], losses["loss"], color=TOGETHER, marker=".", markersize=3)
        left.set(title="Training loss", xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, None))
        levels = list(dict.fromkeys(row.noise for row in history.accuracies))
        for number, noise in enumerate(levels):
            rows = [row for row in history.accuracies if row.noise == noise]
            right.plot(
                [row.epoch for row in rows],
                [row.accuracy for row in rows],
                marker="o",
                markersize=4,
                color=colormaps["viridis"](number / 5),
                label=noise_name(noise),
                clip_on=False,
            )
        pictures = history.accuracies[0].pictures
        right.set(title=f"Accuracy on {pictures:,} held-out pictures", xlabel="Epoch", ylim=(0, 1))
        right.yaxis.set_major_formatter(PercentFormatter(1))
        right.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        for axes in (left, right):
            axes.grid(axis="y")
        return svg(drawn)
