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
from typing import Any

from covote.core.progress import progress
from covote.rehearsal.behaviour import PEOPLE, Item
from covote.rehearsal.client import StudyClient
from covote.study.database.schema import Stage
from covote.study.folder import Study

AT_ONCE = 4
REFIT_PATIENCE_SECONDS, POLL_SECONDS = 120, 0.1

log = logging.getLogger(__name__)
# A browser, too, sends together the answers that come faster than the server replies.
ANSWERS_A_REQUEST = 10


@dataclass
class Rehearsal:
    study: Study
    items: dict[str, Item]
    dropout: float = 0
    seed: int = 0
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

    def _finishers(
        self, client: StudyClient, pool: ThreadPoolExecutor, wanted: int
    ) -> Iterator[None]:
        """People arrive in waves, and in order, so that a seed repeats the run exactly."""
        numbers, adaptive = count(), self.study.settings.design.adaptive
        while wanted and not (adaptive and self._target_is_met(client)):
            wave = [
                (next(numbers), client.post("rehearsal/enter", id=secrets.token_hex(12))["token"])
                for _ in range(1 if adaptive else min(wanted, AT_ONCE))
            ]
            for finished in pool.map(lambda arrival: self.take_part(client, *arrival), wave):
                if finished:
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
        design = self.study.settings.design
        person = PEOPLE[design.task](design.classes, self.seed, number)
        if client.post("consent", token, agreed=True)["stage"] == Stage.CONSENTED:
            labels = self._answer_key(client, token)["check"]
            for position in range(len(labels)):
                client.get(f"check/0/{position}", token)
            client.post("check", token, attempt=0, labels=labels)
        names = self._answer_key(client, token)["items"]
        trials = design.trials
        stay_for = person.trials_done(trials, self.dropout)
        done = 0
        while done < stay_for and not self._stopping.is_set():
            batch = range(done, min(done + ANSWERS_A_REQUEST, stay_for))
            for trial in batch:
                client.get(f"trials/{trial}", token)
            if batch.stop > len(names):  # an adaptive study deals a few at a time
                names = self._answer_key(client, token)["items"]
            answers = [person.answer(trial, self.items[names[trial]]) for trial in batch]
            client.post("answers", token, answers=answers)
            done = batch.stop
        if done < trials:
            client.post("rehearsal/abandon", token)
            return False
        client.post("closing", token, replies={})
        return True

    @staticmethod
    def _answer_key(client: StudyClient, token: str) -> Any:
        return client.get("rehearsal/answer-key", token).json()
