"""How people vote: the crowd's confusion matrix, tilted by worker, confidence and condition."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.softmax import log_odds
from covote.aggregation.panel.vote_index import VoteIndex

GUESSING_WITHIN = 0.25  # A condition that takes this much from a vote makes people guess.


@dataclass(frozen=True)
class VoteLikelihood:
    """The log-likelihood of each item's votes, as if independent, in two parts (class, item)."""

    shared: Floats  # What anyone's votes would say. Only this part overlaps with the scores.
    personal: Floats  # What the workers' abilities add.
    weight: Floats  # (vote,) near 0 for a guesser's.

    def total(self, shared_weight: Floats, personal_weight: Floats | float = 1.0) -> Floats:
        """Add the parts, each weighted by item."""
        total = self.shared * shared_weight
        for row, personal in zip(total, self.personal, strict=True):
            row += personal * personal_weight
        return total


@dataclass(frozen=True)
class Crowd:
    """P(u answers y | class k) ∝ confusion[y, k] · exp(ability[u] · [y = k] + bias[u, y])."""

    accuracy: float  # Of the workers who attend.
    confusion: Floats  # (answer, class)
    ability: Floats  # (profile,)
    bias: Floats  # (profile, answer)
    attention: Floats  # (profile,) the probability that the votes depend on the items at all.
    by_level: Floats  # What a level of confidence adds to the log-odds of a right answer.
    by_condition: Floats  # The same for a condition.
    favourites: Floats  # (condition, answer) the log of how much oftener than usual it is given.

    @classmethod
    def one_coin(cls, votes: VoteIndex, accuracy: float, attention: Floats) -> "Crowd":
        """Return a crowd whose workers are all alike, and err evenly."""
        classes = votes.classes
        return cls(
            accuracy=accuracy,
            confusion=np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1)),
            ability=np.zeros(votes.profiles),
            bias=np.zeros((votes.profiles, classes)),
            attention=attention,
            by_level=np.zeros(votes.levels),
            by_condition=np.zeros(votes.conditions),
            favourites=_favourites(votes),
        )

    @property
    def lead(self) -> float:
        """The log-odds that an average vote adds to its label."""
        return float(log_odds(self.accuracy) + np.log(len(self.confusion) - 1))

    @property
    def condition_weight(self) -> Floats:
        """What a vote under each condition is worth. It is nothing where people are at chance."""
        return np.maximum(1 + self.by_condition / max(self.lead, 0.5), 0).astype(np.float32)

    def with_newcomer(self) -> "Crowd":
        """Add a last profile, for workers whom the fit has not met."""
        return replace(
            self,
            ability=np.append(self.ability, 0),
            bias=np.vstack([self.bias, np.zeros(len(self.confusion))]),
            attention=np.append(self.attention, 1),
        )

    @cached_property
    def mistakes(self) -> Floats:
        """The confusion matrix without its diagonal."""
        mistakes = self.confusion.astype(np.float32)
        np.fill_diagonal(mistakes, 0)
        return mistakes

    @cached_property
    def tilts(self) -> tuple[Floats, Floats, Floats]:
        """exp(bias), a right answer's term, and the normaliser, each (profile, class)."""
        liking = np.exp(self.bias, dtype=np.float32)
        right = liking * self.confusion.diagonal().astype(np.float32)
        right *= np.exp(self.ability, dtype=np.float32)[:, None]
        return liking, right, liking @ self.mistakes + right

    @property
    def recall(self) -> Floats:
        """P(right answer | class), as (profile, class)."""
        _, right, normaliser = self.tilts
        return right / normaliser

    def expected_answers(self, seen: Floats, power: int = 1) -> Floats:
        """Sum P(answer | class) ** power over the items `seen` (profile, class), by answer."""
        liking, right, normaliser = self.tilts
        share = seen / normaliser**power
        return np.asarray(liking**power * (share @ self.mistakes.T**power) + right**power * share)

    def worker_confusions(self) -> Floats:
        """Return P(answer | class) as (profile, answer, class)."""
        liking, right, normaliser = self.tilts
        table = liking[:, :, None] * self.confusion.astype(np.float32)
        diagonal = np.arange(len(self.confusion))
        table[:, diagonal, diagonal] = right
        table /= normaliser[:, None]
        return table

    def likelihood(self, votes: VoteIndex, ability: Floats | None = None) -> VoteLikelihood:
        """`ability` holds one for each vote, where it is not simply its worker's."""
        weight = self.attention.astype(np.float32)[votes.profile]
        if votes.conditions > 1:
            weight *= self.condition_weight[votes.condition]
        log_confusion, log_normaliser = (
            np.log(table).astype(np.float32) for table in (self.confusion, self.tilts[2])
        )
        by_item = votes.matrix(weight, votes.label, votes.classes) @ log_confusion
        by_item -= votes.matrix(weight, votes.profile, votes.profiles) @ log_normaliser
        shared = np.ascontiguousarray(by_item.T)
        del by_item
        if self.by_level.any():
            votes.tally(weight * self.by_level.astype(np.float32)[votes.level], onto=shared)
        if votes.conditions > 2:  # Where people must guess, their favourite guess says little.
            guessing = np.clip((1 - self.condition_weight) / GUESSING_WITHIN, 0, 1)[:, None]
            loss = np.minimum(guessing * np.maximum(self.favourites, 0), max(self.lead, 0))
            votes.tally(-weight * loss[votes.condition, votes.label], onto=shared)
        shared -= shared.mean(axis=0)
        if ability is None:
            ability = self.ability.astype(np.float32)[votes.profile]
        return VoteLikelihood(shared, votes.tally(weight * ability), weight)


def _favourites(votes: VoteIndex) -> Floats:
    cells = votes.conditions * votes.classes
    given = np.bincount(votes.condition * votes.classes + votes.label, minlength=cells)
    given = given.reshape(votes.conditions, votes.classes)
    usual = (given.sum(axis=0) + 1) / (len(votes) + votes.classes)
    expected = given.sum(axis=1, keepdims=True) * usual
    return np.asarray(np.log((given + 5) / (expected + 5)))
