"""Everyone whom we or the recruiter know of, with what each has earned by our own records."""

from collections import defaultdict
from dataclasses import dataclass, field

from covote.payment.grading import Grader, Marks
from covote.payment.ledger import Account, read_accounts
from covote.recruiting.interface import Submission
from covote.study.allocation.counting import counts
from covote.study.budget import lasting_reserve
from covote.study.database.schema import UNDER_WAY, Stage
from covote.study.folder import Study
from covote.study.participant import Participant
from covote.study.participants.people import everyone
from covote.study.terms import Terms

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
    reserve: int = 0
    grading_trouble: str = ""  # then `earned` lacks the accuracy bonus
    rise: tuple[int, int] = (0, 0)  # a finisher's reward as it was launched, and as it is now

    @property
    def owed(self) -> int:
        """The ledger's sum holds, unless they have earned more since, or their reward has risen."""
        owed = self.earned
        if entry := self.account.owed:
            owed = entry.cents if entry.reference == self.stage else max(entry.cents, owed)
        before, raised = self.rise
        return raised if before <= owed < raised else owed

    @property
    def awaits_grading(self) -> bool:
        is_decided = self.account.owed and self.account.owed.reference == self.stage
        return bool(self.grading_trouble and not is_decided)


@dataclass(frozen=True)
class Records:
    """What pay follows from. Test runs are not among the people."""

    people: list[Participant]
    accounts: defaultdict[str, Account]
    marks: dict[int, Marks]


def read_records(study: Study) -> Records:
    with study.database.read() as connection:
        people = everyone(connection, test_runs=False)
        return Records(people, read_accounts(connection), Grader(study).marks(connection, people))


def gather_payees(
    study: Study, submissions: list[Submission], now: float, records: Records | None = None
) -> list[Payee]:
    records = records or read_records(study)
    accounts = records.accounts
    offered = Terms.offered(study.settings.pay)
    payees = {
        person.worker_hash: _payee(
            person,
            accounts[person.worker_hash],
            offered,
            records.marks.get(person.id, Marks()),
            now,
        )
        for person in records.people
    }
    for submission in sorted(submissions, key=lambda one: one.id):
        key = study.hash_worker(submission.worker_id)
        stranger = Payee(key, submission.id, submission.worker_id, accounts[key], offered.currency)
        payees.setdefault(key, stranger).submissions.append(submission)
    if (launch := study.launch()) and launch.raised_reward:
        for payee in payees.values():
            if payee.stage == Stage.FINISHED:
                rewards = [one.reward for one in payee.submissions]
                payee.rise = launch.reward, max(rewards, default=launch.raised_reward)
    return list(payees.values())


def _payee(
    person: Participant, account: Account, offered: Terms, marks: Marks, now: float
) -> Payee:
    terms, stage = person.terms or offered, person.outcome
    right, graded = marks.right, marks.graded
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
        earned=terms.finished if marks.trouble else terms.earned(stage, right, graded),
        completion_code=person.completion_code,
        consented=person.consented_at is not None,
        at_work=stage in UNDER_WAY and person.holds_slot and person.holds_until > now,
        counted=counts(person),
        seen_at=person.seen_at,
        reserve=lasting_reserve(person, now),
        grading_trouble=marks.trouble,
    )
