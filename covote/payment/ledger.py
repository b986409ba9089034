"""The append-only record of money, and each person's account as it follows from that."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any, Self

from sqlalchemy import Connection, Row, func, select

from covote.core.errors import InputError
from covote.study.budget import follow_ledger
from covote.study.database.schema import ledger


class Event(StrEnum):
    OWED = "owed"  # the whole sum, replacing any earlier one; `reference` is the stage it is for
    SENDING = "sending"
    REFUSED = "refused"
    ACCEPTED = "accepted"  # by the service, which does not list it yet
    PAID = "paid"
    NOT_PAID = "not paid"  # as a person found
    COMPENSATE = "compensate"
    REJECTING = "rejecting"
    ASKING_RETURN = "asking return"
    RETURNING = "returning"


class Kind(StrEnum):
    REWARD = "reward"
    BONUS = "bonus"
    ADJUSTMENT = "adjustment"  # which the service adds to a reward that was raised there
    BY_HAND = "by hand"


@dataclass(frozen=True)
class Entry:
    event: Event
    cents: int = 0
    kind: str = ""
    reference: str = ""  # the same in all entries of one payment
    submission: str = ""
    note: str = ""
    fee: int = 0
    at: float = 0

    @classmethod
    def stored(cls, row: Row[Any]) -> Self:
        return cls(**{column.name: getattr(row, column.name) for column in fields(cls)})


@dataclass
class Payment:
    first: Entry
    state: Event = Event.NOT_PAID  # or SENDING while its fate is unknown, ACCEPTED or PAID
    unanswered: int = 0
    last_sent_at: float = 0

    @property
    def arrived(self) -> bool:
        return self.state in (Event.ACCEPTED, Event.PAID)

    def follow(self, entry: Entry) -> None:
        event = entry.event
        if event == Event.SENDING:
            self.last_sent_at = entry.at
        if event in (Event.SENDING, Event.REFUSED):
            # The refusal of a repeat says nothing about an earlier call that got no answer.
            self.unanswered += 1 if event == Event.SENDING else -1
            self.state = Event.SENDING if self.unanswered else Event.NOT_PAID
        else:
            self.state, self.unanswered = Event(event), 0


@dataclass
class Account:
    last_id: int | None = None
    worker_id: str = ""
    owed: Entry | None = None
    compensate: bool = False
    payments: dict[str, Payment] = field(default_factory=dict)

    @property
    def paid(self) -> int:
        return sum(payment.first.cents for payment in self.payments.values() if payment.arrived)

    @property
    def fees(self) -> int:
        return sum(payment.first.fee for payment in self.payments.values() if payment.arrived)

    def rewarded(self, submission: str) -> int:
        """The submission's reward, with its adjustments."""
        sent = [one.first for one in self.payments.values() if one.arrived]
        return sum(
            one.cents for one in sent if one.submission == submission and one.kind != Kind.BONUS
        )

    def at_state(self, *states: Event) -> list[Payment]:
        return [payment for payment in self.payments.values() if payment.state in states]

    def follow(self, entry: Entry) -> None:
        if entry.event == Event.OWED:
            self.owed = entry
        elif entry.event == Event.COMPENSATE:
            self.compensate = True
        elif entry.kind:
            self.payments.setdefault(entry.reference, Payment(entry)).follow(entry)


class AccountMovedError(InputError):
    """Another command wrote to the account after this one read it."""


def read_accounts(connection: Connection) -> defaultdict[str, Account]:
    """By the hash of the worker's id."""
    accounts: defaultdict[str, Account] = defaultdict(Account)
    for row in connection.execute(select(ledger).order_by(ledger.c.id)):
        accounts[row.worker_hash].follow(Entry.stored(row))
        accounts[row.worker_hash].last_id = row.id
        accounts[row.worker_hash].worker_id = row.worker_id
    return accounts


def append(
    connection: Connection,
    account: Account,
    entries: Iterable[Entry],
    *,
    worker_hash: str,
    worker_id: str,
    currency: str,
) -> None:
    """Write to an account, provided that it is still as it was read."""
    last = select(func.max(ledger.c.id)).where(ledger.c.worker_hash == worker_hash)
    if connection.scalar(last) != account.last_id:
        raise AccountMovedError("Another command changed this account meanwhile. Run this again.")
    whose = {"worker_hash": worker_hash, "worker_id": worker_id, "currency": currency}
    for entry in entries:
        row = ledger.insert().values(**asdict(entry), **whose).returning(ledger.c.id)
        account.last_id = connection.execute(row).scalar_one()
        account.follow(entry)
        if entry.event == Event.OWED:
            follow_ledger(connection, worker_hash, entry.cents)
