"""The simulated workers' rates, and the sentence that says where they came from."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from covote.core.errors import InputError, counted
from covote.filtering.methods.dataset import Rates, hidden_counts
from covote.filtering.record import Record
from covote.study.folder import open_study

ENOUGH_ANSWERS = 500  # for the paper's simulated workers to match its real ones

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SimulatedWorkers:
    rates: Rates
    origin: str = ""

    @classmethod
    def accepting(cls, right: float, wrong: float) -> Self:
        return cls(Rates(*(np.array([share, 1 - share, 0]) for share in (right, wrong))))

    @classmethod
    def like_pilot(cls, folder: Path) -> Self:
        with open_study(folder) as study:
            record = Record.read(study, test_run=False)
        counts = hidden_counts(record.labels, record.answers)
        if not counts.sum(axis=1).all():
            raise InputError(
                f"{folder} lacks counted answers to hidden questions, both right and wrong ones. "
                "Let real participants finish, or give --accept-right and --accept-wrong."
            )
        answers = counted(int(counts.sum()), "simulated answer" if record.simulated else "answer")
        if counts.sum() < ENOUGH_ANSWERS:
            log.warning("The rates rest on %s. The paper needed %d.", answers, ENOUGH_ANSWERS)
        return cls(Rates.learnt(counts), f", as in {answers} of the pilot {folder.resolve().name}")

    @property
    def note(self) -> str:
        return (
            "The workers were simulated, and their rates assumed: they accept "
            f"{self.rates.right[0]:.0%} of right and {self.rates.wrong[0]:.0%} of wrong "
            f"proposals{self.origin}."
        )
