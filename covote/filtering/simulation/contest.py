"""One split of a labelled set, and every method's run on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr, softmax

from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import (
    ANSWERS,
    UNKNOWN,
    Dataset,
    Floats,
    Rows,
    no_answers,
    right_answers,
)
from covote.filtering.methods.hidden import HiddenQuestions
from covote.filtering.simulation.workers import SimulatedWorkers
from covote.ml.heads import Head
from covote.study.settings.filter import FilterSettings

TEST_SHARE = 1 / 3
PSEUDO_THRESHOLD = 0.8
MORE_EXPERTS = "more-experts"
EXPERT_STEPS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of the pool


@dataclass(frozen=True)
class RoundResult:
    """Where a method stands after a round."""

    method: str
    round: int
    accuracy: float
    answers: int
    expert_labels: int
    # Of the pool's labels, for a method that gives them with probabilities.
    label_accuracy: float = math.nan
    expected_accuracy: float = math.nan


@dataclass(frozen=True)
class Contest:
    dataset: Dataset
    truth: Rows  # UNKNOWN for a foreign picture
    test: Dataset
    workers: SimulatedWorkers
    settings: FilterSettings
    rng: np.random.Generator
    biases: Floats  # of each picture, for workers who err together

    @classmethod
    def split(
        cls,
        features: NDArray[np.float32],
        truth: Rows,
        per_class: int,
        workers: SimulatedWorkers,
        settings: FilterSettings,
        rng: np.random.Generator,
    ) -> Self:
        """Of each class: `per_class` for the experts, a third to test on, and a pool."""
        classes = int(truth.max()) + 1
        labels, tested = np.full_like(truth, UNKNOWN), np.zeros(len(truth), bool)
        for label in range(classes):
            own = rng.permutation(np.flatnonzero(truth == label))
            labels[own[:per_class]] = label
            tested[own[per_class:-1][: round(TEST_SHARE * len(own))]] = True
        dataset = Dataset(features[~tested], labels[~tested], classes)
        test = Dataset(features[tested], truth[tested], classes)
        return cls(
            dataset, truth[~tested], test, workers, settings, rng, rng.random(len(dataset.labels))
        )

    def run(self, answers_a_label: float) -> list[RoundResult]:
        """`evidence` gets as many answers as `paper` took, and active learning as much money."""
        by_paper = list(self._paper())
        answers = by_paper[-1].answers
        return [
            self._step("expert-only", 0, self.dataset.targets()),
            *self._pseudo_labels(),
            self._self_training(),
            *self._active_learning(int(answers / answers_a_label)),
            *by_paper,
            *self._evidence(answers),
            *self._more_experts(),
            self._step("all-labels", 0, self.dataset.targets(self.truth), bought=self._pool),
        ]

    @property
    def _pool(self) -> int:
        return len(self.dataset.pool)

    def _step(
        self, method: str, number: int, targets: Floats, answers: int = 0, bought: int = 0
    ) -> RoundResult:
        guesses = Head.fit(self.dataset.features, targets).logits(self.test.features).argmax(1)
        accuracy = float(np.mean(guesses == self.test.labels))
        return RoundResult(method, number, accuracy, answers, len(self.dataset.known) + bought)

    def _logits(self, targets: Floats) -> Floats:
        return Head.fit(self.dataset.features, targets).logits(self.dataset.features)

    def _rounds(self) -> range:
        return range(1, self.settings.rounds + 1)

    def ask(self, number: int, pictures: Rows, proposals: Rows) -> pd.DataFrame:
        right = self.truth[pictures] == proposals
        codes = self.workers.answer(right, self.biases[pictures], self.rng)
        columns = {"round": number, "picture": pictures, "proposal": proposals, "filler": False}
        gold = right_answers(self.dataset.labels[pictures], proposals)
        return pd.DataFrame({**columns, "answer": np.array(ANSWERS)[codes], "gold": gold})

    def _paper(self) -> Iterator[RoundResult]:
        answers, given = no_answers(), self.dataset.labels
        for number in self._rounds():
            logits = self._logits(self.dataset.targets(given))
            queue = paper.queue(self.dataset, given, logits, self.settings, self.rng)
            asked = queue.pictures[: queue.wanted]
            new = self.ask(number, asked, queue.class_posterior[asked].argmax(axis=1))
            answers = pd.concat([answers, new], ignore_index=True)
            given = paper.labels(self.dataset, answers, self.settings)
            yield self._step("paper", number, self.dataset.targets(given), len(answers))
            if paper.accepted(new).empty:
                return

    def _evidence(self, budget: int) -> Iterator[RoundResult]:
        answers, hidden = no_answers(), HiddenQuestions.of(self.dataset)
        posterior = evidence.infer(self.dataset, answers)
        gold_share = self.settings.gold_share if len(hidden.pictures) else 0
        for number in self._rounds():
            count = (budget - len(answers)) // (self.settings.rounds - number + 1)
            probes = hidden.draw(round(count * gold_share), self.rng)
            queue = evidence.queue(self.dataset, answers, posterior)
            asked = queue.pictures[: count - len(probes[0])]
            new = self.ask(number, asked, queue.class_posterior[asked].argmax(axis=1))
            answers = pd.concat([answers, new, self.ask(number, *probes)], ignore_index=True)
            posterior = evidence.infer(self.dataset, answers)
            targets = evidence.targets(self.dataset, answers, posterior)
            labelled, truth = (
                rows[self.dataset.pool] for rows in (posterior.probabilities, self.truth)
            )
            yield replace(
                self._step("evidence", number, targets, len(answers)),
                label_accuracy=float(np.mean(labelled.argmax(axis=1) == truth)),
                expected_accuracy=float(labelled.max(axis=1).mean()),
            )

    def _pseudo_labels(self) -> Iterator[RoundResult]:
        """Confident predictions become labels, afresh in each round (Lee 2013)."""
        given = self.dataset.labels
        for number in self._rounds():
            class_posterior = softmax(self._logits(self.dataset.targets(given)), axis=1)
            given = np.where(
                class_posterior.max(1) > PSEUDO_THRESHOLD, class_posterior.argmax(1), UNKNOWN
            )
            given[self.dataset.known] = self.dataset.labels[self.dataset.known]
            yield self._step("pseudo-labels", number, self.dataset.targets(given))

    def _self_training(self) -> RoundResult:
        """A student learns the teacher's probabilities for the whole pool (Su et al. 2021)."""
        targets, pool = self.dataset.targets(), self.dataset.pool
        targets[pool] = softmax(self._logits(targets)[pool], axis=1)
        return self._step("self-training", 1, targets)

    def _active_learning(self, budget: int) -> Iterator[RoundResult]:
        """Experts label the pictures of highest entropy. A foreign one is money lost."""
        given, waiting = self.dataset.labels.copy(), self.dataset.pool
        for number in self._rounds():
            count = (budget - self._pool + len(waiting)) // (self.settings.rounds - number + 1)
            class_posterior = softmax(self._logits(self.dataset.targets(given))[waiting], axis=1)
            asked, waiting = np.split(
                waiting[np.argsort(-entr(class_posterior).sum(axis=1))], [count]
            )
            given[asked] = self.truth[asked]
            step = self._step("active-learning", number, self.dataset.targets(given))
            yield replace(step, expert_labels=step.expert_labels + self._pool - len(waiting))

    def _more_experts(self) -> Iterator[RoundResult]:
        """Experts label random pictures: the way from `expert-only` to `all-labels`."""
        given, order = self.dataset.labels.copy(), self.rng.permutation(self.dataset.pool)
        for number, share in enumerate(EXPERT_STEPS, 1):
            asked = order[: round(share * len(order))]
            given[asked] = self.truth[asked]
            yield self._step(MORE_EXPERTS, number, self.dataset.targets(given), bought=len(asked))
