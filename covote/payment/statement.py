"""The ledger as a table for a grant office, and its totals."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import pandas as pd
from sqlalchemy import select

from covote.core.errors import InputError
from covote.core.files import output_file
from covote.core.tables import read_table, write_table
from covote.core.times import iso
from covote.payment.ledger import Account, Entry, Event
from covote.payment.payees import Records, gather_payees, read_records
from covote.study.database.schema import Stage, ledger
from covote.study.folder import Study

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
    median_pay: float  # of a finisher; NaN until there is one


def totals(study: Study, records: Records | None = None) -> Totals:
    records = records or read_records(study)
    accounts = list(records.accounts.values())
    payees = gather_payees(study, [], time.time(), records)
    earnings = [payee.owed for payee in payees if payee.stage == Stage.FINISHED]
    return Totals(
        paid=sum(account.paid for account in accounts),
        fees=sum(account.fees for account in accounts),
        unknown=sum(one.first.cents for each in accounts for one in each.at_state(Event.SENDING)),
        owed=sum(max(payee.owed - payee.account.paid, 0) for payee in payees if payee.owed),
        median_pay=median(earnings) if earnings else math.nan,
    )


def write_statement(study: Study, path: Path) -> pd.DataFrame:
    """It replaces nothing but an earlier statement of this ledger."""
    table = statement(study)
    if path.exists():
        try:
            earlier = set(read_table(path, COLUMNS)["reference"])
        except InputError:
            earlier = None
        if earlier is None or not earlier <= set(table["reference"]):
            raise InputError(f"{path} is not from this ledger, and would be lost. Choose another.")
    with output_file(path, private=True) as draft:
        write_table(table, draft, private=True)
    return table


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
