"""Deals a participant's next few trials. Every function here runs inside a write transaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, func, select

from covote.study.allocation.trial_lists import add_trials
from covote.study.database.schema import Asked, items, participants, priorities, slots, trials
from covote.study.participant import Participant

BATCH = 8
AHEAD = 6  # of the last answer, since the browser loads pictures early

_IMAGES_SEEN = (
    select(items.c.image)
    .select_from(trials.join(items))
    .where(trials.c.participant_id == bindparam("person"))
)
_IN_QUEUE = (priorities.c.test_run == bindparam("pool")) & (
    priorities.c.probe == bindparam("probing")
)
_BEST = (
    select(priorities.c.item_id, items.c.image, priorities.c.asked)
    .join(items)
    .where(_IN_QUEUE, priorities.c.room > 0, items.c.image.not_in(_IMAGES_SEEN.correlate(None)))
    .order_by(priorities.c.gain.desc())
    .limit(bindparam("most"))
)
_TAKE = (
    priorities.update()
    .where(_IN_QUEUE, priorities.c.item_id == bindparam("item"))
    .values(gain=priorities.c.gain * priorities.c.decay, room=priorities.c.room - 1)
)


@dataclass(frozen=True)
class Dealer:
    trials: int
    levels: int
    gold_share: float
    seed: int

    def due(self, answered: int) -> int:
        """How many trials are dealt to someone who has answered so many."""
        return min(-(-(answered + AHEAD) // BATCH) * BATCH, self.trials)

    def deal(self, connection: Connection, person: Participant, count: int) -> None:
        """Deal batches until there are so many trials. What has been dealt never changes."""
        seen = set(connection.scalars(_IMAGES_SEEN, {"person": person.id}))
        while (first := len(seen)) < count:
            size = min(BATCH, self.trials - first)
            probes = int((first + size) * self.gold_share) - int(first * self.gold_share)
            batch = self._take(connection, person, seen, probes, probing=True)
            batch += self._take(connection, person, seen, size - len(batch), probing=False)
            batch += _from_slot(connection, person, seen, size - len(batch), self.seed)
            np.random.default_rng([self.seed, person.id, first]).shuffle(batch)
            add_trials(connection, person, first, batch)

    def _take(
        self, connection: Connection, person: Participant, seen: set[str], count: int, probing: bool
    ) -> list[tuple[int, str]]:
        """The best of a queue. Each loses priority, since a vote on it is now on its way."""
        if not count:
            return []
        queue = {"pool": person.test_run, "probing": probing}
        wanted = {**queue, "person": person.id, "most": BATCH * self.levels}
        with connection.execute(_BEST, wanted) as best:
            taken = _of_new_images(best, seen, count)
        if taken:
            connection.execute(_TAKE, [{**queue, "item": item} for item, _ in taken])
        return taken


class TeamDealer(Dealer):
    """Deals one trial at a time, when its picture is asked for, and so by the latest priorities."""

    def due(self, answered: int) -> int:
        return 0

    def deal(self, connection: Connection, person: Participant, count: int) -> None:
        """Fewer are dealt if the member has seen every image."""
        seen = set(connection.scalars(_IMAGES_SEEN, {"person": person.id}))
        while (first := len(seen)) < count:
            probes = int((first + 1) * self.gold_share) - int(first * self.gold_share)
            trial = (
                self._take(connection, person, seen, probes, probing=True)
                or self._take(connection, person, seen, 1, probing=False)
                or _least_asked(connection, person, seen)
            )
            if not trial:
                return
            add_trials(connection, person, first, trial)


def _least_asked(
    connection: Connection, person: Participant, seen: set[str]
) -> list[tuple[int, str]]:
    """For want of priorities. Digests are in no order that the pictures have."""
    dealt = (
        select(trials.c.item_id, func.count().label("times"))
        .join(participants)
        .where(participants.c.test_run == person.test_run)
        .group_by(trials.c.item_id)
        .subquery()
    )
    unseen = (
        select(items.c.id, items.c.image)
        .outerjoin(dealt, dealt.c.item_id == items.c.id)
        .where(items.c.image.not_in(_IMAGES_SEEN.correlate(None)))
        .order_by(func.coalesce(dealt.c.times, 0), items.c.digest)
    )
    rows = connection.execute(unseen.limit(1), {"person": person.id}).all()
    return _of_new_images(((*row, Asked.BALANCED.value) for row in rows), seen, 1)


def _from_slot(
    connection: Connection, person: Participant, seen: set[str], count: int, seed: int
) -> list[tuple[int, str]]:
    """For want of priorities. A slot has an image for every trial, so enough are unseen."""
    if not count:
        return []
    slot = select(slots.c.item_ids).filter_by(test_run=person.test_run, number=person.slot)
    listed = select(items.c.id, items.c.image).order_by(items.c.id)
    ids = connection.execute(slot).scalar_one()
    rows = connection.execute(listed.where(items.c.id.in_(ids))).all()
    order = np.random.default_rng([seed, person.id]).permutation(len(rows))
    return _of_new_images(((*rows[at], Asked.BALANCED.value) for at in order), seen, count)


def _of_new_images(rows: Iterable[Any], seen: set[str], count: int) -> list[tuple[int, str]]:
    """The first items whose images are not in `seen`, to which they are added, and why each."""
    taken = []
    for item, image, asked in rows:
        if image not in seen:
            seen.add(image)
            taken.append((item, asked))
            if len(taken) == count:
                break
    return taken
