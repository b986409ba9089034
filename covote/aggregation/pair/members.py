"""Turns people's votes and models' scores into the members of a pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints, Scores
from covote.aggregation.pair.data import MAX_LEVELS, Array, Member
from covote.aggregation.pair.variant import Variant
from covote.core.errors import InputError, counted, some, suggestion

HUMAN = "human"
BINS = 3
SMALLEST_PROBABILITY = 1e-45  # The least that single precision holds.


@dataclass(frozen=True)
class Roster:
    """Members with an entry for each item of one condition; the label is NONE where unanswered."""

    members: tuple[Member, ...]
    notes: list[str]


def condition_items(evidence: Evidence, condition: str | None) -> Ints:
    """Return the items of the named condition, or all of them if there is but one."""
    voted = np.unique(evidence.condition[evidence.votes.item])
    names = [evidence.conditions[code] for code in voted if code != NONE]
    if condition is not None:
        if condition not in evidence.conditions:
            there = f"There are {some(evidence.conditions, 10)}." if evidence.conditions else ""
            raise InputError(
                f"No item has the condition {condition!r}. {there or 'Leave --condition out.'}"
            )
        return np.flatnonzero(evidence.condition == evidence.conditions.index(condition))
    if len(names) > 1:
        raise InputError(
            f"The votes have {len(names)} conditions ({some(names, 10)}), and a fit takes one. "
            f"Choose it, as in --condition {names[0]}."
        )
    return np.flatnonzero(np.isin(evidence.condition, [*voted, NONE]))


def model_named(evidence: Evidence, name: str) -> Scores:
    models = {scores.model: scores for scores in evidence.scores}
    if name not in models:
        listed = f"The models are {some(models, 10)}." if models else "Give --scores for a model."
        raise InputError(
            f"The member {name!r} is neither {HUMAN!r} nor a model."
            f"{suggestion(name, [HUMAN, *models])} {listed}"
        )
    return models[name]


def roster(
    evidence: Evidence,
    items: Ints,
    who: Sequence[int | str],
    turn: Ints,
    variant: Variant,
    logits: bool,
) -> Roster:
    """`who` holds a turn for each person and a name for each model. People come first."""
    notes: list[str] = []
    people = [member for member in who if isinstance(member, int)]
    members = _people(evidence, items, people, turn, variant.confidence, notes) if people else []
    for name in (member for member in who if isinstance(member, str)):
        members.append(_machine(model_named(evidence, name), items, variant.machine, logits, notes))
    return Roster(tuple(members), notes)


def _people(
    evidence: Evidence, items: Ints, wanted: list[int], turn: Ints, rated: bool, notes: list[str]
) -> list[Member]:
    votes, shape = evidence.votes, (len(wanted), len(evidence.items))
    label, rating = np.full(shape, NONE), np.full(shape, np.nan)
    for row, number in enumerate(wanted):
        own = turn == number
        label[row, votes.item[own]] = votes.label[own]
        rating[row, votes.item[own]] = votes.confidence[own] if rated else np.nan
    # Two people share their cutpoints, and so their levels.
    level, levels = _levels(rating[:, items], MAX_LEVELS)
    used = np.unique(rating[:, items][np.isfinite(rating[:, items])])
    if rated and not levels:
        notes.append(f"{'All ratings are equal' if len(used) else 'No vote has a confidence'}, "
                     "so confidence is left out of the model.")  # fmt: skip
    elif len(used) > MAX_LEVELS:
        notes.append(f"Confidence was cut into {levels} levels, as equally full as ties allow.")
    elif rated:
        notes.append(f"People used {levels} levels of confidence; only those are modelled.")
    return [Member(HUMAN, True, label[row, items], level[row], levels) for row in range(shape[0])]


def _levels(ratings: Floats, most: int) -> tuple[Ints, int]:
    """Rank the ratings that occur, or bin them if they are many. One level alone counts as none."""
    given = np.isfinite(ratings)
    _, rank, counts = np.unique(ratings[given], return_inverse=True, return_counts=True)
    if len(counts) > most:
        # Each cut goes in the gap between distinct ratings that is nearest to its share.
        below = counts.cumsum()[:-1, None] / counts.sum()
        cuts = np.unique(np.abs(below - np.arange(1, BINS) / BINS).argmin(axis=0))
        rank = np.searchsorted(cuts, rank)
    level, levels = np.full(ratings.shape, NONE), int(rank.max(initial=0)) + 1
    if levels == 1:
        return level, 0
    level[given] = rank
    return level, levels


def _machine(scores: Scores, items: Ints, output: str, logits: bool, notes: list[str]) -> Member:
    seen = np.isin(items, scores.item)
    values = np.asarray(scores.values[np.searchsorted(scores.item, items[seen])], float)
    label, level = np.full((2, len(items)), NONE)
    label[seen] = values.argmax(axis=1)
    if output == "label":
        return Member(scores.model, False, label, level)
    if output == "bins":
        top = softmax(values, axis=1) if logits else values
        level[seen], levels = _levels(logit(top).max(axis=1), BINS)
        return Member(scores.model, False, label, level, levels)
    observed = np.zeros((len(items), values.shape[1]))
    observed[seen] = values if logits else logit(values)
    if not logits and (zeros := int((values == 0).sum())):
        notes.append(
            f"{scores.model} has {counted(zeros, 'score')} of exactly 0, read as half of its "
            "smallest other score."
        )
    return Member(scores.model, False, label, level, scores=observed)


def logit(probabilities: Floats) -> Array:
    """Return λ as (item, class). 1 − p is summed from the other classes, so that p may be 1."""
    smallest = probabilities[probabilities > 0].min(initial=1)
    held = np.maximum(probabilities.astype(float), max(smallest / 2, SMALLEST_PROBABILITY))
    top = np.arange(held.shape[1]) == held.argmax(axis=1)[:, None]
    others = held.sum(axis=1, keepdims=True) - held
    others[top] = np.where(top, 0, held).sum(axis=1)
    return np.asarray(np.log(held / others))
