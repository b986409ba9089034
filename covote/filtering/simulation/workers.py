"""The simulated workers' rates, and the sentence that says where they came from."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from covote.core.errors import InputError, counted
from covote.filtering.methods.dataset import FROM_BEST, Floats, Rates, Rows, hidden_counts
from covote.filtering.record import Record
from covote.filtering.simulation.assumptions import ACCEPT_RIGHT, ACCEPT_WRONG
from covote.study.folder import open_study

ENOUGH_ANSWERS = 500  # for the paper's simulated workers to match its real ones

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SimulatedWorkers:
    rates: Rates
    origin: str = ""
    together: float = 0  # the share of answers in which they follow the picture's own bias

    @classmethod
    def assumed(
        cls, right: float | None, wrong: float | None, pilot: Path | None, together: float
    ) -> Self:
        """The arguments are the options of `covote filter simulate`."""
        if pilot and (right is not None or wrong is not None):
            raise InputError(
                "--pilot gives the workers' rates. Drop --accept-right, --accept-wrong."
            )
        usual = ACCEPT_RIGHT if right is None else right, ACCEPT_WRONG if wrong is None else wrong
        return replace(cls.like_pilot(pilot) if pilot else cls.accepting(*usual), together=together)

    @classmethod
    def accepting(cls, right: float, wrong: float) -> Self:
        return cls(Rates(np.array([right, 1 - right, 0]), np.array([wrong, 1 - wrong, 0])))

    @classmethod
    def like_pilot(cls, folder: Path) -> Self:
        with open_study(folder) as study:
            record = Record.read(study, test_run=False)
        counts = hidden_counts(record.answers)
        if not counts.sum(axis=1).all():
            raise InputError(
                f"{folder} lacks counted answers to hidden questions, both right and wrong ones. "
                "Let real participants finish, or give --accept-right and --accept-wrong."
            )
        answers = counted(int(counts.sum()), "simulated answer" if record.simulated else "answer")
        if counts.sum() < ENOUGH_ANSWERS:
            log.warning("The rates rest on %s. The paper needed %d.", answers, ENOUGH_ANSWERS)
        return cls(Rates.learnt(counts), f", as in {answers} of the pilot {folder.resolve().name}")

    def answer(self, right: NDArray[np.bool_], bias: Floats, rng: np.random.Generator) -> Rows:
        """Places in `ANSWERS`. A worker's luck is their own, or else the picture's `bias`.

        Both are uniform from 0 to 1, so the rates are the same however often they err together.
        """
        luck = np.where(rng.random(len(right)) < self.together, bias, rng.random(len(right)))
        order = np.where(right[:, None], FROM_BEST[True], FROM_BEST[False])
        chances = np.where(right[:, None], self.rates.right[order], self.rates.wrong[order])
        worse = (luck[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        return np.asarray(order[np.arange(len(right)), worse])

    @property
    def note(self) -> str:
        together = (
            f" They err together: {self.together:.0%} of their answers are fixed by the picture."
        )
        return (
            "The workers were simulated, and their rates assumed: they accept "
            f"{self.rates.right[0]:.0%} of right and {self.rates.wrong[0]:.0%} of wrong "
            f"proposals{self.origin}.{together if self.together else ''}"
        )
