"""The payout sheet, for researchers who pay by hand. Rows marked paid go into the ledger."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.core.money import in_units, to_cents
from covote.core.shell import quoted
from covote.core.tables import read_table, write_table
from covote.payment.ledger import Entry, Event, Kind
from covote.payment.payees import Payee
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Outcome, Verdict

SHEET = "payouts.csv"
COLUMNS = ["payment", "worker_id", "completion_code", "reason", "amount", "currency", "paid"]
MARKED = ("yes", "y", "x", "true", "1", "paid", "✓")
UNMARKED = ("", "no", "n", "false", "0")


def with_marks(payroll: Payroll, verdicts: list[Verdict], paths: list[Path]) -> list[Verdict]:
    """The verdicts, with a payment for each row that has been marked since the last run."""
    by_name = {verdict.payee.name: verdict for verdict in verdicts}
    marked: dict[str, int] = {}
    for path in paths:
        for row, reference, cents in _marked_rows(path):
            verdict = by_name.get(reference.rpartition("/")[0])
            if verdict and reference in verdict.payee.account.payments:
                continue
            if not verdict:
                raise InputError(f"{path}, row {row}: this study has no payment {reference!r}.")
            if reference != _next_reference(verdict.payee):
                raise InputError(
                    f"{path}, row {row}: the payment {reference!r} is not due. If you have "
                    "recorded it with `covote settle`, clear its mark."
                )
            if not 0 < cents <= verdict.left:
                raise InputError(
                    f"{path}, row {row}: the amount is {in_units(cents)}, and "
                    f"{in_units(verdict.left)} is owed. Mend the row, or change what is owed with "
                    f"`covote settle {quoted(payroll.study.folder)} {verdict.payee.name} --owe`."
                )
            marked[verdict.payee.name] = cents
    for name, cents in marked.items():
        verdict = by_name[name]
        reference = _next_reference(verdict.payee)
        verdict.found.append(Entry(Event.PAID, cents, Kind.BY_HAND, reference, note="marked"))
        verdict.left -= cents
        verdict.outcome, verdict.reason = Outcome.PAID, f"{verdict.payee.why}; marked on the sheet"
    return verdicts


def write_sheet(payroll: Payroll, path: Path) -> None:
    """A row for each payment made or due. Columns that the researcher added are kept."""
    rows = []
    for verdict in payroll.review():
        payee = verdict.payee
        made = [
            (one.first.reference, one.first.cents) for one in payee.account.at_state(Event.PAID)
        ]
        due = [(_next_reference(payee), verdict.left)] if verdict.left > 0 else []
        for mark, payments in (("yes", made), ("", due)):
            who = [payee.worker_id, payee.completion_code, payee.why]
            rows += [
                [key, *who, in_units(cents), payroll.currency, mark] for key, cents in payments
            ]
    sheet = pd.DataFrame(rows, columns=COLUMNS, dtype=str)
    if payroll.study.simulated:
        sheet["currency"] += " (simulated)"
    if path.exists():
        earlier = read_table(path, ["payment"], COLUMNS[1:]).drop_duplicates("payment")
        added = earlier.drop(columns=COLUMNS[1:], errors="ignore")
        sheet = sheet.merge(added.astype(str), on="payment", how="left")
    write_table(sheet, path, private=True)


def _marked_rows(path: Path) -> Iterator[tuple[int, str, int]]:
    table = read_table(path, ["payment", "amount", "paid"])
    for row, reference, amount, mark in table[["payment", "amount", "paid"]].itertuples():
        if mark.casefold() in UNMARKED:
            continue
        if mark.casefold() not in MARKED:
            raise InputError(f"{path}, row {row}: paid is {mark!r}. Write yes, or leave it blank.")
        try:
            yield row, reference.lower(), to_cents(amount)
        except InputError as error:
            raise InputError(f"{path}, row {row}: {error}") from None


def _next_reference(payee: Payee) -> str:
    return f"{payee.name}/{len(payee.account.payments) + 1}"
