"""Erases a participant on request. The ledger and a keyed hash of their id stay."""

import shutil
import time
from dataclasses import asdict, replace

from sqlalchemy import Connection, or_

from covote.core.errors import InputError
from covote.payment import ledger
from covote.payment.grading import Grader
from covote.payment.ledger import Entry, Event
from covote.payment.payees import Payee, Records, gather_payees
from covote.study.allocation.slots import settle_holder
from covote.study.budget import reserve
from covote.study.database.old_copies import erase_from_copies
from covote.study.database.schema import UNDER_WAY, Stage, participants, trials
from covote.study.folder import JOBS, Study
from covote.study.launch import read_launch
from covote.study.participant import Participant, people_where, read_people, update_person
from covote.study.participants.people import by_pseudonym, by_worker_id

BLANK_RECORD: dict[str, object] = {
    **dict.fromkeys(["worker_id", "entered_as", "browser"]),
    **dict.fromkeys(["closing_answers", "check_labels", "catches", "excluded_for"]),
    **dict.fromkeys(["answered", "check_attempts"], 0),
}


def find_person(study: Study, clue: str) -> Participant:
    """By pseudonym, or by what a participant can quote: their id or their completion code."""
    clue = clue.strip()
    theirs = or_(participants.c.pseudonym == clue, participants.c.completion_code == clue.upper())
    with study.database.read() as connection:
        # An id comes last, since anyone can enter under another's pseudonym or code.
        for person in read_people(connection, people_where(theirs)):
            return person
        return by_worker_id(connection, study, clue) or by_pseudonym(connection, clue)


def erase(study: Study, pseudonym: str) -> None:
    """All in one transaction. Faulty gold refuses it only if this person's pay rests on that."""
    now = time.time()
    with study.database.write() as connection:
        _end_participation(connection, by_pseudonym(connection, pseudonym), now)
        person = by_pseudonym(connection, pseudonym)
        payee = _payee(study, connection, person, now)
        if payee and _ledger_lacks_pay(person, payee):
            # Their pay can rest on the answers, and needs the id: both are about to go.
            ledger.append(
                connection,
                payee.account,
                [Entry(Event.OWED, payee.owed, reference=payee.stage, note="erased", at=now)],
                worker_hash=payee.worker_hash,
                worker_id=payee.worker_id if payee.owed else "",
                currency=payee.currency,
            )
        connection.execute(trials.delete().where(trials.c.participant_id == person.id))
        cleared = {
            **BLANK_RECORD,
            "handed_in_as": person.handed_in_as and "erased",
            "erased_at": person.erased_at or now,
        }
        update_person(connection, person, **cleared)
    for name in ("report", "export"):
        shutil.rmtree(study.folder / JOBS / name, ignore_errors=True)
    study.database.scrub()
    erase_from_copies(study.folder, pseudonym, cleared)


def _payee(study: Study, connection: Connection, person: Participant, now: float) -> Payee | None:
    if person.test_run or person.erased_at:
        return None
    marks = Grader(study).marks(connection, [person])
    records = Records([person], ledger.read_accounts(connection), marks)
    [payee] = gather_payees(study, [], now, records)
    if trouble := payee.grading_trouble:
        raise InputError(f"{trouble} Their bonus rests on that, so nothing was erased.")
    return payee


def _ledger_lacks_pay(person: Participant, payee: Payee) -> bool:
    """A finisher without answers would get the whole accuracy bonus, so even nought is entered."""
    entry = payee.account.owed
    is_graded = payee.stage == Stage.FINISHED and person.terms and person.terms.accuracy_bonus
    if is_graded and not (entry and entry.reference == payee.stage):
        return True
    return payee.owed > (entry.cents if entry else 0)


def _end_participation(connection: Connection, person: Participant, now: float) -> None:
    if person.stage not in (*UNDER_WAY, Stage.FINISHED):
        return
    stage = Stage.DECLINED if person.stage == Stage.ARRIVED else Stage.WITHDRAWN
    ended = update_person(connection, person, stage=stage, withdrawn_at=now)
    if person.finished_at is None:
        terms, launch = person.terms, read_launch(connection)
        if terms and launch and launch.claims_have_ended(now):
            terms = replace(terms, withdrew=0)
            ended = update_person(connection, ended, terms=asdict(terms))
        reserve(connection, ended, terms.earned(stage) if terms else 0, now)
    settle_holder(connection, person, now)
