"""The paper's data sets, from whatever votes and models there are, and their folds."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from covote.aggregation.complementarity.models import Model, by_level, natural
from covote.aggregation.evidence import NONE, Evidence, Ints, turns
from covote.aggregation.pair.checks import check_names, class_shares
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.members import HUMAN, roster
from covote.aggregation.pair.variant import Variant
from covote.core.errors import InputError, counted, some

FOLDS = 4
USUAL_PEOPLE = 6  # As in the paper.
MAX_CONDITIONS, MAX_MODELS = 20, 40
HYBRID, PEOPLE, MODELS = "human-machine", "human-human", "machine-machine"


@dataclass(frozen=True)
class DataSet:
    """One pair's answers in one condition."""

    condition: str
    level: str  # Empty for two people, who stand beside every level.
    who: tuple[int | str, int | str]  # Which of an item's votes, or a model's name.

    @property
    def models(self) -> list[str]:
        return [member for member in self.who if isinstance(member, str)]

    @property
    def kind(self) -> str:
        return (PEOPLE, HYBRID, MODELS)[len(self.models)]

    @property
    def names(self) -> list[str]:
        return [name if isinstance(name, str) else f"{HUMAN} {name + 1}" for name in self.who]

    def __str__(self) -> str:
        return " with ".join(self.names) + f" in condition {self.condition}" * bool(self.condition)


class Comparison:
    """Which items, people and models are compared. It uses items with both a vote and gold."""

    def __init__(
        self,
        evidence: Evidence,
        *,
        people: int | None = None,
        grouped: bool = True,
        logits: bool = False,
        class_prior: dict[str, float] | None = None,
        seed: int = 0,
    ) -> None:
        counts = np.bincount(evidence.votes.item, minlength=len(evidence.items))
        usable = np.flatnonzero((counts > 0) & (evidence.gold != NONE))
        self.conditions = _by_condition(evidence, usable)
        _check(evidence, len(self.conditions))
        self.evidence, self.logits, self.seed = evidence, logits, seed
        self.class_prior: Array = class_shares(class_prior, evidence.classes)
        self.levels = by_level((scores.model for scores in evidence.scores), grouped)
        typical = int(np.quantile(counts[usable], 0.5, method="higher"))
        self.people = min(people or min(typical, USUAL_PEOPLE), int(counts[usable].max()))
        rng = np.random.default_rng(seed)
        self.turn = turns(evidence.votes.item, rng.permutation(len(evidence.votes)))
        self.fold = _folds(evidence, usable, rng)
        self.notes = [
            f"Compared {counted(len(usable), 'item')} with both a vote and gold, using up to "
            f"{counted(self.people, 'vote')} of each, drawn at random."
        ]
        if len(self.conditions) > 1 and len(np.unique(evidence.image[usable])) == len(usable):
            self.notes.append(
                "No two items are known to show the same image. If some do, add an image column "
                "to the votes: without it, intervals over all conditions are too narrow."
            )
        if len(self.models) == len(self.levels) > 1:
            self.notes.append(
                "Each model is at a fine-tuning level of its own, so none are paired with each "
                "other. --ignore-levels pairs them."
            )

    @property
    def models(self) -> list[Model]:
        return [model for models in self.levels.values() for model in models]

    def data_sets(self) -> list[DataSet]:
        pairs: list[tuple[str, tuple[int | str, int | str]]]
        pairs = [("", (first, first + 1)) for first in range(0, self.people - 1, 2)]
        for level, models in self.levels.items():
            names = [model.name for model in models]
            pairs += [(level, (person, name)) for name in names for person in range(self.people)]
            pairs += [(level, both) for both in combinations(names, 2)]
        return [DataSet(condition, *pair) for condition in self.conditions for pair in pairs]

    def answers(self, data_set: DataSet, variant: Variant) -> tuple[Ints, PairData, list[str]]:
        """Return the items that both members answered, their data with all gold, and notes."""
        items = self.conditions[data_set.condition]
        listed = roster(self.evidence, items, data_set.who, self.turn, variant, self.logits)
        both = np.flatnonzero(np.all([member.label != NONE for member in listed.members], axis=0))
        gold = self.evidence.gold[items]
        data = PairData(listed.members, gold, self.class_prior, variant.per_class)
        return items[both], data.only(both), listed.notes

    def held_out(self, items: Ints, data: PairData, fold: int) -> PairData:
        """Hide one fold's gold. As in the paper, its answers stay in the fit."""
        return replace(data, gold=np.where(self.fold[items] == fold, NONE, data.gold))


def _by_condition(evidence: Evidence, items: Ints) -> dict[str, Ints]:
    codes = evidence.condition[items]
    names = np.array([*evidence.conditions, "(none)" if np.any(codes != NONE) else ""])[codes]
    return {name: items[names == name] for name in sorted(np.unique(names).tolist(), key=natural)}


def _check(evidence: Evidence, conditions: int) -> None:
    if not evidence.scores:
        raise InputError(
            "There is no model to pair people with. Give --scores, or run covote score first."
        )
    if not conditions:
        raise InputError(
            "No item has both a vote and gold, and accuracy is measured against gold. Give "
            "--gold, or use covote aggregate, which needs none."
        )
    check_names(evidence)
    if conditions > MAX_CONDITIONS:
        raise InputError(
            f"The votes have {conditions:,} conditions ({some(evidence.conditions)}); the limit is "
            f"{MAX_CONDITIONS}. Merge some, or analyse them in parts."
        )
    if len(evidence.scores) > MAX_MODELS:
        raise InputError(
            f"There are {len(evidence.scores)} models; the limit is {MAX_MODELS}. Analyse one "
            "fine-tuning level at a time."
        )


def _folds(evidence: Evidence, items: Ints, rng: np.random.Generator) -> Ints:
    """Deal images to the folds class by class. Every pair gets the same, so they compare evenly."""
    images, first, own = np.unique(evidence.image[items], return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(images)), evidence.gold[items[first]]))
    fold = np.full(len(evidence.items), NONE)
    fold[items] = (np.argsort(order) % FOLDS)[own]
    return fold
