"""A study with its recruiter's stand-in, and workers who come through that."""

import re
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from covote.operations.campaign import Campaign
from covote.payment.payroll import Payroll
from covote.payment.settle import find_payees
from covote.recruiters import entry_exit_of, recruiter_of
from covote.recruiting.links import LinkEntryExit
from covote.standins.mturk.api import MTurkStandIn
from covote.standins.prolific.api import ProlificStandIn
from covote.study.participants.participation import Participation
from tests.studies import answer, fail_check, finish, person, set_options, start

STAND_INS = {"mturk": MTurkStandIn, "prolific": ProlificStandIn}
SERVICES = list(STAND_INS)
RECRUITERS = [*SERVICES, "links"]


def prepare(folder, service, endpoint=None, **pay):
    (folder / "consent.md").write_text("# Consent\n\nYou will name pictures.", encoding="utf-8")
    set_options(folder, "pay", **{"budget": 200, **pay})
    address = {"endpoint": endpoint} if endpoint else {}
    set_options(folder, "recruit", service=service, stand_in=True, **address)


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def counts(output):
    """The last line of `covote pay`, as a dictionary."""
    line = re.search(r"(?m)^\d+ (paid|to pay), .*", output)[0]
    return {word: int(number) for number, word in re.findall(r"(\d+) ([a-z ]+)", line)}


class Market:
    def __init__(self, study, service, clock):
        self.study, self.service, self.clock = study, service, clock
        self.participation = Participation(study, clock)
        self.entry_exit = entry_exit_of(study)
        self.recruiter = recruiter_of(study, clock)
        self.campaign = Campaign(study, self.recruiter, clock)
        self.payroll = Payroll(study, self.recruiter, clock)
        self.tokens, self._numbers = {}, count(1)

    def launch(self, places=None):
        self.campaign.carry_out(proposal := self.campaign.propose(places))
        return proposal

    def pay(self):
        """The verdicts, by worker id."""
        verdicts = self.payroll.pay(self.payroll.review())
        return {verdict.payee.worker_id: verdict for verdict in verdicts}

    def payee(self, worker):
        name = next(one.name for one in self.payroll.payees() if one.worker_id == worker)
        return find_payees(self.payroll, [name])[0]

    def pseudonym(self, worker):
        return person(self.participation, self.tokens[worker]).pseudonym

    def arrive(self, worker=None):
        """A worker's id and the query of their address, or nothing if no place is open."""
        if self.service is None:
            return LinkEntryExit(self.study).ticket(str(next(self._numbers))), {}
        worker = worker or self.service.new_worker()
        url = self.service.accept(worker)
        return url and (worker, query_of(url))

    def work(self, ending="finished", hand_in=True):
        """One worker goes as far as `ending`, and does as the last page asks."""
        if not (arrival := self.arrive()):
            return None
        worker, query = arrival
        steps = {"finished": finish, "failed": fail_check}.get(ending, start)
        token = self.tokens[worker] = steps(self.participation, worker)
        if ending in ("withdrew", "dropped"):
            answer(self.participation, token, until=2)
        if ending == "withdrew":
            self.participation.withdraw(token)
        if self.service and hand_in:
            self.leave(worker, query, ending)
        return worker

    def leave(self, worker, query, ending="finished"):
        if ending != "dropped":
            submission = query.get(self.entry_exit.submission_parameter)
            leaver = self.participation.leave(self.tokens[worker], query, submission)
            if (way_out := self.entry_exit.way_out(leaver)).url:
                self.service.hand_in(worker, way_out.form or query_of(way_out.url))
        if ending != "finished":
            self.service.give_up(worker)

    def submit_anyway(self, worker, query):
        self.service.hand_in(worker, {"assignmentId": query.get("assignmentId"), "code": "none"})

    def postings(self):
        books = self.service.books
        return list((books.hits if self.service.name == "MTurk" else books.studies).values())
