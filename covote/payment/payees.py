"""Everyone whom we or the recruiter know of, with what each has earned by our own records."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from covote.payment.ledger import Account, read_accounts
from covote.recruiting.interface import Submission
from covote.study.allocation.slots import Participant
from covote.study.database.schema import UNDER_WAY, Stage, items, participants, trials
from covote.study.design import stored_design
from covote.study.files.gold import right_answers
from covote.study.folder import Study
from covote.study.participants.people import everyone, outcome
from covote.study.terms import Terms

# Right and wrong answers on gold, by participant's id.
Marks = dict[int, Counter[bool]]

WHY = {
    Stage.DECLINED: "did not consent",
    Stage.FAILED: "failed the check",
    Stage.WITHDRAWN: "withdrew",
    Stage.FINISHED: "finished",
}


@dataclass
class Payee:
    worker_hash: str
    name: str  # a pseudonym, or a submission's id for someone whom we never saw
    worker_id: str
    account: Account
    currency: str
    submissions: list[Submission] = field(default_factory=list)
    stage: str = ""
    why: str = "has no record in this study"
    earned: int = 0
    completion_code: str = ""
    consented: bool = False
    at_work: bool = False
    counted: bool = False
    seen_at: float = 0

    @property
    def owed(self) -> int:
        """The ledger's sum holds, unless the person has gone on and earned more since."""
        if (entry := self.account.owed) is None:
            return self.earned
        return entry.cents if entry.reference == self.stage else max(entry.cents, self.earned)


@dataclass(frozen=True)
class Records:
    """What pay follows from. Test runs are not among the people."""

    people: list[Any]
    accounts: defaultdict[str, Account]
    marks: Marks


def read_records(study: Study) -> Records:
    with study.database.read() as connection:
        people = everyone(connection, test_runs=False)
        has_bonus = any(person.terms and person.terms["accuracy_bonus"] for person in people)
        marks = _marks(study, connection) if has_bonus else {}
        return Records(people, read_accounts(connection), marks)


def gather_payees(
    study: Study, submissions: list[Submission], now: float, records: Records | None = None
) -> list[Payee]:
    records = records or read_records(study)
    accounts = records.accounts
    offered = Terms.offered(study.settings.pay)
    payees = {
        person.worker_hash: _payee(
            person, accounts[person.worker_hash], offered, records.marks.get(person.id), now
        )
        for person in records.people
    }
    for submission in sorted(submissions, key=lambda one: one.id):
        key = study.hash_worker(submission.worker_id)
        stranger = Payee(key, submission.id, submission.worker_id, accounts[key], offered.currency)
        payees.setdefault(key, stranger).submissions.append(submission)
    return list(payees.values())


def _payee(
    person: Participant, account: Account, offered: Terms, marks: Counter[bool] | None, now: float
) -> Payee:
    terms, stage = Terms(**person.terms) if person.terms else offered, outcome(person)
    right, graded = (marks[True], marks.total()) if marks else (0, 0)
    why = WHY.get(stage, f"stopped after {person.answered:,} answers")
    if stage == Stage.FINISHED and terms.accuracy_bonus and graded:
        why += f", with {right:,} of {graded:,} right"
    return Payee(
        person.worker_hash,
        person.pseudonym,
        person.worker_id or account.worker_id,
        account,
        terms.currency,
        stage=stage,
        why=why,
        earned=terms.earned(stage, right, graded),
        completion_code=person.completion_code,
        consented=person.consented_at is not None,
        at_work=stage in UNDER_WAY and bool(person.holds_slot) and person.holds_until > now,
        counted=person.stage == Stage.FINISHED and bool(person.holds_slot),
        seen_at=person.seen_at,
    )


def _marks(study: Study, connection: Connection) -> Marks:
    names = list(connection.scalars(select(items.c.name)))
    gold = right_answers(study, stored_design(connection), names)
    answers = (
        select(trials.c.participant_id, items.c.name, trials.c.label)
        .select_from(trials.join(items).join(participants))
        .where(~participants.c.test_run, participants.c.finished_at.is_not(None))
    )
    marks: Marks = defaultdict(Counter)
    for person, item, label in connection.execute(answers):
        if item in gold:
            marks[person][label == gold[item]] += 1
    return marks
