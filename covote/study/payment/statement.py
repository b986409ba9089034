"""The ledger as a table for a grant office, and its totals."""

import time
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import select

from covote.core.times import iso
from covote.study.folder import Study
from covote.study.payment.ledger import Account, Entry, Event, read_accounts
from covote.study.payment.payees import gather_payees
from covote.study.schema import ledger

COLUMNS = [
    *("entry", "time", "worker_id", "event", "kind", "cents", "currency", "paid_cents"),
    *("fee_cents", "service", "submission", "reference", "note", "simulated"),
]


@dataclass(frozen=True)
class Totals:
    """In cents, from our own records as of the last `pay`."""

    paid: int
    fees: int
    unknown: int
    owed: int


def totals(study: Study) -> Totals:
    payees = gather_payees(study, [], time.time())
    with study.database.read() as connection:
        accounts = read_accounts(connection).values()
    return Totals(
        paid=sum(account.paid for account in accounts),
        fees=sum(account.fees for account in accounts),
        unknown=sum(one.first.cents for each in accounts for one in each.at_state(Event.SENDING)),
        owed=sum(max(payee.owed - payee.account.paid, 0) for payee in payees),
    )


def statement(study: Study) -> pd.DataFrame:
    """A row for each entry. `paid_cents` is the money that it moved, so that column adds up."""
    launch = study.launch()
    accounts: defaultdict[str, Account] = defaultdict(Account)
    lines = []
    with study.database.read() as connection:
        for row in connection.execute(select(ledger).order_by(ledger.c.id)):
            account = accounts[row.worker_hash]
            paid, fees = account.paid, account.fees
            account.follow(Entry.stored(row))
            lines.append(
                {
                    **row._asdict(),
                    "entry": row.id,
                    "time": iso(row.at),
                    "paid_cents": account.paid - paid,
                    "fee_cents": account.fees - fees,
                    "service": launch.venue if launch else "links",
                    "simulated": int(bool(launch and launch.simulated)),
                }
            )
    return pd.DataFrame(lines, columns=COLUMNS)
