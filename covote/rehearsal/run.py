"""Sends simulated participants through a study until enough have finished."""

import logging
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from threading import Event

from covote.core.progress import progress
from covote.rehearsal.behaviour import Conduct, Item, Person
from covote.rehearsal.client import StudyClient
from covote.rehearsal.sitting import Sitting
from covote.rehearsal.truth import SIMULATIONS
from covote.study.folder import Study

AT_ONCE = 4
# A team waits for a refit whenever its answers have grown by so many, or by this share.
MIN_ROUND, ROUND_GROWTH = 12, 0.1
REFIT_PATIENCE_SECONDS, POLL_SECONDS = 120, 0.1

log = logging.getLogger(__name__)


@dataclass
class Rehearsal:
    study: Study
    items: dict[str, Item]
    dropout: float = 0
    seed: int = 0
    conduct: Conduct = field(default_factory=Conduct)
    sittings: dict[int, Sitting] = field(default_factory=dict, init=False)
    excluded: int = field(default=0, init=False)
    dropouts: int = field(default=0, init=False)
    finishers: int = field(default=0, init=False)
    _waits: bool = field(default=True, init=False)
    _stopping: Event = field(default_factory=Event, init=False)

    def run(self, url: str, finishers: int) -> None:
        with (
            closing(StudyClient(url, self.study.secret)) as client,
            ThreadPoolExecutor(AT_ONCE) as pool,
        ):
            try:
                list(progress(self._finishers(client, pool, finishers), "Rehearsing", finishers))
            finally:
                self._stopping.set()

    def run_team(self, url: str, members: int, answers: int) -> None:
        """The members take turns, one answer each."""
        with closing(StudyClient(url, self.study.secret)) as client:
            for number in range(members):
                person = self._person(number)
                self.sittings[number] = Sitting(client, _enter(client), person, self.items)
            refit_at = 0.0
            for given in progress(range(answers), "Rehearsing", answers):
                if given >= refit_at:
                    self._target_is_met(client)
                    refit_at = given + max(MIN_ROUND, ROUND_GROWTH * given)
                self.sittings[given % members].answer_some(1)
            self._target_is_met(client)

    def _finishers(
        self, client: StudyClient, pool: ThreadPoolExecutor, wanted: int
    ) -> Iterator[None]:
        """People arrive in waves, and in order, so that a seed repeats the run exactly."""
        numbers, adaptive = count(), self.study.settings.design.adaptive
        while wanted and not (adaptive and self._target_is_met(client)):
            wave = [
                (next(numbers), _enter(client))
                for _ in range(1 if adaptive else min(wanted, AT_ONCE))
            ]
            outcomes = pool.map(lambda arrival: self.take_part(client, *arrival), wave)
            for (number, _), finished in zip(wave, outcomes, strict=True):
                if finished and self.sittings[number].is_excluded():
                    self.excluded += 1
                elif finished:
                    wanted -= 1
                    self.finishers += 1
                    yield
                else:
                    self.dropouts += 1
        if adaptive:
            self._target_is_met(client)  # so that the estimate covers the last finisher

    def _target_is_met(self, client: StudyClient) -> bool:
        """Wait for refitting, which simulated people would outrun as real ones never do."""
        give_up_at = time.monotonic() + REFIT_PATIENCE_SECONDS
        while (refit_status := client.get("rehearsal/refit-status", "").json())[
            "behind"
        ] and self._waits:
            if time.monotonic() > give_up_at:
                log.warning("Refitting lags, so the rehearsal goes on without waiting for it.")
                self._waits = False
            time.sleep(POLL_SECONDS)
        return bool(refit_status["stopped"])

    def take_part(self, client: StudyClient, number: int, token: str) -> bool:
        """Go on from the consent form, and return whether they finished."""
        person, trials = self._person(number), self.study.settings.design.trials
        sitting = Sitting(client, token, person, self.items)
        stay_for = person.trials_done(trials, self.dropout)
        while sitting.done < stay_for and not self._stopping.is_set():
            sitting.answer_some(stay_for - sitting.done)
        self.sittings[number] = sitting
        if sitting.done < trials:
            client.post("rehearsal/abandon", token)
            return False
        client.post("closing", token, replies={})
        return True

    def _person(self, number: int) -> Person:
        design = self.study.settings.design
        return SIMULATIONS[design.task].person(design.classes, self.seed, number, self.conduct)


def _enter(client: StudyClient) -> str:
    return str(client.post("rehearsal/enter", id=secrets.token_hex(12))["token"])
