"""The steps of the page on pay, as its job runs them. Each ends with a review or a payment run."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from werkzeug.utils import secure_filename

from covote.core.errors import InputError
from covote.operations.pay import PayRun, pay_up_to, review_pay
from covote.operations.settle import Settlement, review_settlement, settle_case
from covote.payment.reconcile import Decision
from covote.study.folder import Study


@dataclass(frozen=True)
class MarkedSheet:
    """An upload. It stays with its proposal, so that what is confirmed is what was reviewed."""

    name: str
    base64: str

    @classmethod
    def of(cls, filename: str, content: bytes) -> Self:
        return cls(secure_filename(f"marked {filename[-80:]}"), b64encode(content).decode())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.base64.encode()).hexdigest()


@dataclass(frozen=True)
class Case:
    name: str
    decision: Decision
    reason: str
    cents: int


@dataclass(frozen=True)
class PayStep:
    run: PayRun
    sheet: MarkedSheet | None = None
    case: Case | None = None  # whose settlement awaits confirmation
    settlement: Settlement | None = None  # proposed if there is a `case`, and else just made
    refusal: str = ""  # of a settlement


def review(study: Study, sheet: MarkedSheet | None = None) -> PayStep:
    with _on_disk(sheet) as path:
        return PayStep(review_pay(study, path), sheet)


def pay(study: Study, proposal: PayStep) -> PayStep:
    with _on_disk(proposal.sheet) as path:
        return PayStep(pay_up_to(study, proposal.run.total, path))


def review_case(study: Study, case: Case) -> PayStep:
    run = review_pay(study)
    try:
        settlement = review_settlement(study, case.name, case.decision, case.reason, case.cents)
    except InputError as error:
        return PayStep(run, refusal=str(error))
    return PayStep(run, case=case, settlement=settlement)


def settle(study: Study, case: Case, standing: str) -> PayStep:
    settlement = settle_case(study, case.name, case.decision, case.reason, case.cents, standing)
    try:
        return PayStep(review_pay(study), settlement=settlement)
    except InputError as error:
        raise InputError(f"The decision is recorded, but the next review failed. {error}") from None


@contextmanager
def _on_disk(sheet: MarkedSheet | None) -> Iterator[Path | None]:
    if sheet is None:
        yield None
        return
    with TemporaryDirectory() as folder:
        (path := Path(folder, sheet.name)).write_bytes(b64decode(sheet.base64))
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The uploaded sheet")) from None
