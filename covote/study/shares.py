"""Who holds which share. Every function here runs inside a write transaction.

A participant keeps their share's number for good, but the share has one holder. It changes
hands when the holder leaves, is excluded, or idles while someone else needs it. The first to
finish a share holds it from then on, and only a holder's votes count.
"""

from typing import Any

from sqlalchemy import Connection, Row, func, select

from covote.study.schema import UNDER_WAY, Stage, participants, shares

Participant = Row[Any]


def free_share(
    connection: Connection, test_run: bool, now: float, among: int | None, quiet_since: float | None
) -> int | None:
    """Of the first `among` shares: one that nobody holds, or whose holder is idle, or quiet."""
    pool = select(shares.c.number).where(shares.c.test_run == test_run)
    if among is not None:
        pool = pool.where(shares.c.number < among)
    unheld = pool.where(shares.c.holder_id.is_(None)).order_by(shares.c.number)
    if (number := connection.scalar(unheld.limit(1))) is not None:
        return int(number)
    held = pool.join(participants, participants.c.id == shares.c.holder_id).where(
        participants.c.test_run == test_run, participants.c.stage.in_(UNDER_WAY)
    )
    idle = held.where(participants.c.holds_until <= now)
    # Whoever has done least is least likely to come back, and loses least.
    number = connection.scalar(idle.order_by(participants.c.answered, shares.c.number).limit(1))
    if number is None and quiet_since is not None:
        quiet = held.where(participants.c.seen_at <= quiet_since).order_by(participants.c.seen_at)
        number = connection.scalar(quiet.limit(1))
    return None if number is None else int(number)


def spare_share(connection: Connection, test_run: bool) -> int:
    """Some share's number, for one who goes on although all are held. Their votes are surplus."""
    places = select(func.count()).where(shares.c.test_run == test_run)
    arrivals = select(func.count()).where(participants.c.test_run == test_run)
    return connection.execute(arrivals).scalar_one() % connection.execute(places).scalar_one()


def holds_share(connection: Connection, person: Participant) -> bool:
    held = select(shares.c.number).where(shares.c.holder_id == person.id)
    return connection.scalar(held) is not None


def take_share(
    connection: Connection,
    person: Participant,
    now: float,
    among: int | None,
    quiet_since: float | None,
) -> bool:
    """Keep or find a share for someone who has no trials yet. False when the study is full."""
    if holds_share(connection, person):
        return True
    number = free_share(connection, person.test_run, now, among, quiet_since)
    if number is None:
        return False
    give_number(connection, person, number)
    _set_holder(connection, person.test_run, number, person.id)
    return True


def give_number(connection: Connection, person: Participant, number: int) -> None:
    mine = participants.update().where(participants.c.id == person.id)
    connection.execute(mine.values(share=number))


def settle_holder(connection: Connection, person: Participant, now: float) -> None:
    """Give this person's share to whoever has the best claim, after their standing changed."""
    if person.share is None:
        return
    holder = connection.scalar(
        select(shares.c.holder_id).where(
            shares.c.test_run == person.test_run, shares.c.number == person.share
        )
    )
    claimants = connection.execute(
        select(participants).where(
            participants.c.test_run == person.test_run,
            participants.c.share == person.share,
            participants.c.stage.in_([*UNDER_WAY, Stage.FINISHED]),
            participants.c.excluded_for.is_(None),
        )
    ).all()

    def claim(other: Participant) -> tuple[float, bool, bool, int]:
        finished_at = other.finished_at if other.stage == Stage.FINISHED else float("inf")
        return finished_at, other.holds_until <= now, other.id != holder, -other.answered

    best = min(claimants, key=claim, default=None)
    _set_holder(connection, person.test_run, person.share, best.id if best else None)


def _set_holder(connection: Connection, test_run: bool, number: int, holder: int | None) -> None:
    share = shares.update().where(shares.c.test_run == test_run, shares.c.number == number)
    connection.execute(share.values(holder_id=holder))
