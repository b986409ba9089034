"""The payout sheet, for researchers who pay by hand. Rows marked paid go into the ledger."""

from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.core.money import in_units, to_cents
from covote.core.shell import quoted
from covote.core.tables import read_table, write_table
from covote.payment.ledger import Entry, Event, Kind
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Outcome, Verdict

SHEET = "payouts.csv"
COLUMNS = ["payment", "worker_id", "completion_code", "reason", "amount", "currency", "paid"]
MARKED = ("yes", "y", "x", "true", "1", "paid", "✓")
UNMARKED = ("", "no", "n", "false", "0")


def with_marks(payroll: Payroll, verdicts: list[Verdict], paths: list[Path]) -> list[Verdict]:
    """The verdicts, with a payment for each row that has been marked since the last run."""
    by_name = {verdict.payee.name: verdict for verdict in verdicts}
    payments = {key: one for each in verdicts for key, one in each.payee.account.payments.items()}
    known = {key: one.first.cents for key, one in payments.items() if one.arrived}
    for path in paths:
        for row, reference, cents in _marked_rows(path):
            if known.get(reference, cents) != cents:
                raise InputError(
                    f"{path}, row {row}: the amount is {in_units(cents)}, but this payment was "
                    f"marked as {in_units(known[reference])} before. Mend the row. The rest of a "
                    "part payment has a row of its own."
                )
            if reference in known or reference in payments:  # also one that was taken back
                continue
            if not (verdict := by_name.get(reference.rpartition("/")[0])):
                raise InputError(f"{path}, row {row}: this study has no payment {reference!r}.")
            if reference != _next_reference(verdict):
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
            known[reference] = cents
            verdict.found.append(Entry(Event.PAID, cents, Kind.BY_HAND, reference, note="marked"))
            verdict.left -= cents
            verdict.outcome = Outcome.PAID
            verdict.reason = f"{verdict.payee.why}; marked on the sheet"
    return verdicts


def write_sheet(payroll: Payroll, path: Path) -> None:
    """A row for each payment made or due. Columns that the researcher added are kept."""
    rows = []
    for verdict in payroll.review():
        payee = verdict.payee
        made = [
            (one.first.reference, one.first.cents) for one in payee.account.at_state(Event.PAID)
        ]
        due = [(_next_reference(verdict), verdict.left)] if verdict.left > 0 else []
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


def _marked_rows(path: Path) -> list[tuple[int, str, int]]:
    """Each person's payments come in the order of their numbers, however the sheet was sorted."""
    table = read_table(path, ["payment", "amount", "paid"])
    marked: dict[str, tuple[int, str, int]] = {}
    for row, typed, amount, mark in table[["payment", "amount", "paid"]].itertuples():
        if mark.casefold() in UNMARKED:
            continue
        if mark.casefold() not in MARKED:
            raise InputError(f"{path}, row {row}: paid is {mark!r}. Write yes, or leave it blank.")
        if (reference := typed.lower()) in marked:
            raise InputError(
                f"{path}, row {row}: the payment {reference!r} is marked in row "
                f"{marked[reference][0]} too. Keep one row, with the whole sum that you paid."
            )
        try:
            marked[reference] = row, reference, to_cents(amount)
        except InputError as error:
            raise InputError(f"{path}, row {row}: {error}") from None
    return sorted(marked.values(), key=lambda one: one[1].rpartition("/")[2].zfill(9))


def _next_reference(verdict: Verdict) -> str:
    newly_marked = sum(entry.kind == Kind.BY_HAND for entry in verdict.found)
    return f"{verdict.payee.name}/{len(verdict.payee.account.payments) + newly_marked + 1}"
