"""`Pair`, the public face of the pair model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, turns
from covote.aggregation.pair.accuracy import member_accuracy
from covote.aggregation.pair.checks import check, check_names, check_size, class_shares
from covote.aggregation.pair.class_posterior import PREDICTIVE_DRAWS, class_posterior
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.fast import sample_fast
from covote.aggregation.pair.members import HUMAN, condition_items, roster
from covote.aggregation.pair.posterior import Diagnostics, PairPosterior
from covote.aggregation.pair.variant import Variant
from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import gold_table, restore_integers, score_tables, vote_table
from covote.aggregation.reading.options import Scale
from covote.core.errors import InputError, counted, some


class Pair:
    """The Bayesian model of Steyvers et al. 2022 for two classifiers whose errors correlate.

    Args:
        members: Two names, each `"human"` or a model's. The first `"human"` is an item's first
            vote, and another is its second.
        condition: The one condition to fit, if the votes have several.
        per_class: Whether each class has its own a and b.
        confidence: Whether people's confidence ratings are used.
        machine: What is seen of a model: its `"scores"`, only its `"label"`, or its label with
            the top score in three `"bins"`.
        class_prior: A positive weight for every class. By default they are equal.
        sampler: `"fast"` integrates the latent scores out; `"nuts"` samples them in PyMC.
        draws: For `"nuts"`, the draws that each of four chains keeps, after as many to tune.
        seed: Repeats a fit exactly.

    Attributes:
        labels_: The likeliest class, by item.
        probas_: The posterior of the class, as item by class.
        items_: `label`, its `probability` and the number of `votes` used, by item.
        draws_: The posterior draws by parameter, as (chain, draw) or (chain, draw, class).
        parameters_: `mean`, `sd` and the 95% interval from `low` to `high`, by parameter.
        members_: Each member's `accuracy` alone on the gold items that both answered, with its
            95% interval from `low` to `high`, and the counts `correct` and `answers`.
        variant_: The variant fitted, which is one without confidence if there were no ratings.
        diagnostics_: The method used, and how far its draws can be trusted.
        warnings_: Reasons to doubt the fit, as sentences. Empty if there are none.
        notes_: What was read and left out, and how it was adapted to the model, as sentences.

    Example:
        >>> pair = Pair(["human", "vgg19"], condition="110").fit(votes, scores, gold)
        >>> pair.parameters_.loc["rho"]
    """

    labels_: pd.Series
    probas_: pd.DataFrame
    items_: pd.DataFrame
    draws_: dict[str, Array]
    parameters_: pd.DataFrame
    members_: pd.DataFrame
    variant_: Variant
    diagnostics_: Diagnostics
    warnings_: list[str]
    notes_: list[str]

    def __init__(
        self,
        members: Sequence[str],
        *,
        condition: str | int | None = None,
        per_class: bool = False,
        confidence: bool = True,
        machine: str = "scores",
        class_prior: Mapping[str, float] | None = None,
        sampler: str = "fast",
        draws: int = 1000,
        seed: int = 0,
    ) -> None:
        if isinstance(members, str) or len(members) != 2:
            raise InputError(f"A pair has two members, such as human and a model, not {members}.")
        if members[0] == members[1] != HUMAN:
            raise InputError(f"{members[0]!r} is both members. Pair it with another, or human.")
        if sampler not in ("fast", "nuts"):
            raise InputError(f"The sampler is {sampler!r}. Choose fast or nuts.")
        if draws < 10:
            raise InputError(f"draws is {draws}. Ask for at least 10.")
        self.members = sorted(members, key=lambda name: name != HUMAN)
        self.condition = None if condition is None else str(condition)
        self.variant = Variant(per_class, confidence, machine)
        self.class_prior, self.sampler, self.draws, self.seed = class_prior, sampler, draws, seed

    def fit(
        self,
        votes: pd.DataFrame,
        scores: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
        gold: pd.DataFrame | pd.Series | None = None,
        *,
        logits: bool = False,
        scale: Scale = "auto",
        classes: Sequence[str] = (),
        abstentions: Sequence[str] = (),
    ) -> Self:
        """Fit to the tables that `Panel.fit` takes, which are left unchanged.

        With `logits`, the scores are λ and are used as they are. The other options are those of
        `Panel.fit`.

        Raises:
            ValueError: If a table is faulty or the model cannot fit it. It names the remedy.
        """
        table = vote_table(votes)
        evidence = gather(
            table,
            score_tables(scores),
            gold_table(gold),
            classes=classes,
            abstentions=abstentions,
            scale=scale,
            logits=logits,
        )
        self._fit_evidence(evidence, logits=logits)
        self.notes_ = [*evidence.notes, *self.notes_]
        restore_integers(table, self.items_, self.probas_)
        self.labels_ = self.items_["label"].copy()
        return self

    def _fit_evidence(self, evidence: Evidence, *, logits: bool = False) -> Self:
        """For Covote's own commands, which have read and aligned the tables already."""
        if HUMAN in self.members:
            check_names(evidence)
        items, classes = condition_items(evidence, self.condition), evidence.classes
        gold, per_class = evidence.gold[items], self.variant.per_class
        check_size(len(items), int((gold == NONE).sum()), len(classes), per_class)
        who = [turn if name == HUMAN else name for turn, name in enumerate(self.members)]
        listed = roster(evidence, items, who, turns(evidence.votes.item), self.variant, logits)
        everything = PairData(
            listed.members, gold, class_shares(self.class_prior, classes), per_class
        )
        answered = np.array([member.label != NONE for member in listed.members])
        if self.members == [HUMAN, HUMAN] and not answered[1].any():
            raise InputError("No item has a second vote. Collect some, or pair human with a model.")
        data = everything.only(np.flatnonzero(answered.all(axis=0)))
        doubts = check(data, classes)

        rng = np.random.default_rng(self.seed)
        if self.sampler == "fast":
            posterior = sample_fast(data, rng)
        else:
            from covote.aggregation.pair.nuts import sample_nuts

            posterior = sample_nuts(data, self.draws, rng)
        self._posterior = posterior
        rated = any(member.person and member.levels for member in data.members)
        self.variant_ = replace(self.variant, confidence=rated)

        index = pd.Index(evidence.items, name="item")[items]
        class_probs = _predict(everything, answered, posterior, rng)
        self.probas_ = pd.DataFrame(class_probs, index, classes)
        self.labels_ = self.probas_.idxmax(axis=1).rename("label")
        self.items_ = self.labels_.to_frame().assign(
            probability=class_probs.max(axis=1),
            votes=answered[: self.members.count(HUMAN)].sum(axis=0),
        )
        self.draws_, self.parameters_ = posterior.variables(), posterior.summary(classes)
        self.diagnostics_, self.warnings_ = posterior.diagnostics, doubts + posterior.warnings
        self.members_ = member_accuracy(data)
        self.notes_ = listed.notes
        if len(partial := index[np.flatnonzero(~answered.all(axis=0))]):
            self.notes_.append(
                f"Left out of the fit, for want of an answer from both members: "
                f"{counted(len(partial), 'item')} ({some(partial, 3)}). Each is labelled from "
                "what it has."
            )
        return self

    def save_draws(self, path: str | PathLike[str], **attributes: str) -> None:
        """Write the draws as NetCDF, for `arviz.from_netcdf`, with any attributes given."""
        from covote.aggregation.pair.draws import save_draws

        save_draws(self._posterior, list(map(str, self.probas_.columns)), Path(path), attributes)


def _predict(
    data: PairData, answered: np.ndarray, posterior: PairPosterior, rng: np.random.Generator
) -> Array:
    """Return (item, class) from both members, from the one that answered, or from the prior."""
    draws = posterior.thinned(PREDICTIVE_DRAWS)
    class_probs = np.tile(data.class_prior, (len(data.gold), 1))
    both = np.flatnonzero(answered.all(axis=0))
    class_probs[both] = class_posterior(data.only(both), draws, rng)
    for row, member in enumerate(data.members):
        alone = np.flatnonzero(answered[row] & ~answered[1 - row])
        single = replace(data, members=(member,)).only(alone)
        class_probs[alone] = class_posterior(single, [draw.alone(row) for draw in draws], rng)
    class_probs[data.known] = np.eye(data.classes)[data.gold[data.known]]
    return class_probs
