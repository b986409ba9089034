"""Every picture's label as it now stands, from the latest refit, the votes and the gold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from sqlalchemy import Connection, select

from covote.aggregation.proportions import with_accuracy
from covote.study.allocation.counting import COUNTS
from covote.study.database import get_fact
from covote.study.database.frames import read_frame
from covote.study.database.schema import CANT_TELL, NONE_OF_THESE, items, participants, trials
from covote.study.design import stored_design
from covote.study.files.predictions import read_predictions
from covote.study.folder import Study
from covote.study.gold import read_gold_labels
from covote.study.tasks import task_of

DOUBTFUL_BELOW = 0.8
MIN_CHECKED = 20  # With fewer, the interval is too wide to say anything.

Choice = Callable[[pd.DataFrame], pd.DataFrame]


def _open(pictures: pd.DataFrame) -> pd.DataFrame:
    return pictures[~pictures["gold"]].sort_values("probability", kind="stable")


def _of_a_class(pictures: pd.DataFrame) -> pd.DataFrame:
    return pictures[~pictures["label"].isin(["", NONE_OF_THESE])]


# The review's views. Those most worth a look come first.
VIEWS: dict[str, Choice] = {
    "doubt": _open,
    "disagreement": lambda pictures: _open(pictures[pictures["against"] > 0]).sort_values(
        "against", ascending=False, kind="stable"
    ),
    "label": lambda pictures: _open(_of_a_class(pictures)).sort_values("label", kind="stable"),
    "no-class": lambda pictures: pictures[pictures["label"] == NONE_OF_THESE].sort_values(
        "probability", kind="stable"
    ),
    "reviewed": lambda pictures: pictures[pictures["gold"]].sort_values("label", kind="stable"),
}


@dataclass(frozen=True)
class BlindCheck:
    """How often the label was the researcher's own, when the model had not been told that."""

    right: int
    checked: int
    accuracy: float
    low: float
    high: float

    @property
    def sentence(self) -> str:
        return (
            f"In the blind check, {self.right:,} of {self.checked:,} labels were right: "
            f"{self.accuracy:.0%} (95% interval {self.low:.0%} to {self.high:.0%})."
        )


@dataclass(frozen=True)
class Labels:
    classes: list[str]  # in the design's order
    answers: list[str]  # the labels that the researcher may give
    # By the item's id: item, label, probability, whether it has `gold` and that is `random`, its
    # `held_out` label, and how many `votes` it has and are `against` its label.
    pictures: pd.DataFrame
    votes: pd.DataFrame  # item_id, participant_id and label of each counted answer

    @cached_property
    def by_label(self) -> dict[str, int]:
        found = self.pictures["label"].value_counts()
        return {label: int(found.get(label, 0)) for label in self.answers}

    @property
    def unlabelled(self) -> int:
        return int((self.pictures["label"] == "").sum())

    @property
    def doubtful(self) -> int:
        return int((self.pictures["probability"] < DOUBTFUL_BELOW).sum())

    @property
    def reviewed(self) -> int:
        return int(self.pictures["gold"].sum())

    @property
    def sampled(self) -> int:
        return int(self.pictures["random"].sum())

    @cached_property
    def blind_check(self) -> BlindCheck | None:
        sample = self.pictures[self.pictures["random"] & (self.pictures["held_out"] != "")]
        if len(sample) < MIN_CHECKED:
            return None
        right = int((sample["held_out"] == sample["label"]).sum())
        found = with_accuracy(pd.DataFrame({"correct": [right], "answers": len(sample)})).iloc[0]
        return BlindCheck(right, len(sample), *map(float, found[["accuracy", "low", "high"]]))

    def tally(self, item_ids: pd.Index) -> dict[int, list[tuple[str, int]]]:
        """Each of these items' answers, the commonest first."""
        found: dict[int, list[tuple[str, int]]] = {}
        ours = self.votes[self.votes["item_id"].isin(item_ids)]
        counts = ours.value_counts(["item_id", "label"]).reset_index()
        for item_id, label, count in counts.itertuples(index=False):
            found.setdefault(item_id, []).append((label, count))
        return found


def _edition(study: Study, connection: Connection) -> tuple[Path, str, str]:
    return study.folder.resolve(), get_fact(connection, "secret"), get_fact(connection, "edition")


@cached(LRUCache(1), key=_edition, lock=Lock())
def item_names(study: Study, connection: Connection) -> "pd.Series[str]":
    """By id. They are kept, as reading 50,000 would take a third of a page's time."""
    return read_frame(select(items.c.id, items.c.name).order_by(items.c.id), connection, "id")[
        "name"
    ]


def read_labels(study: Study, test_runs: bool) -> Labels:
    counted = (
        select(*trials.c["item_id", "participant_id", "label"])
        .select_from(participants.join(trials))
        .where(participants.c.test_run == test_runs, COUNTS, trials.c.label.is_not(None))
    )
    with study.database.read() as connection:
        design = stored_design(connection)
        listed, votes = item_names(study, connection), read_frame(counted, connection)
    answers = list(task_of(study, design).labels)
    pictures, names = listed.to_frame("item"), pd.Index(listed)
    gold = pd.DataFrame.from_dict(
        read_gold_labels(study, names.tolist()), "index", columns=["label", "chosen"]
    ).reindex(names)
    predicted = read_predictions(study, test_runs).reindex(names)
    # A class may have been renamed, or gold taken back, since that refit.
    is_current = predicted["label"].isin(answers) & predicted["told"].eq(False)
    held_out, has_gold = np.where(is_current, predicted["label"], ""), gold["label"].notna()
    pictures = pictures.assign(
        label=np.where(has_gold, gold["label"], held_out),
        probability=np.where(has_gold, 1.0, predicted["probability"].where(is_current)),
        gold=has_gold.to_numpy(),
        random=gold["chosen"].eq(False).to_numpy(),
        held_out=held_out,
    )
    theirs = pictures["label"].reindex(votes["item_id"]).to_numpy()
    against = votes[(votes["label"] != theirs) & (votes["label"] != CANT_TELL) & (theirs != "")]
    for name, some in {"votes": votes, "against": against}.items():
        pictures[name] = some["item_id"].value_counts().reindex(pictures.index, fill_value=0)
    return Labels(design.classes, answers, pictures, votes)
