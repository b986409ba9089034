"""Opens, tops up and closes a study's places, within its budget. Any step may be run again."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import func, select

from covote.core.errors import InputError, counted
from covote.core.money import money
from covote.payment.payees import Payee, gather_payees
from covote.recruiting.following import held_at, look
from covote.recruiting.interface import PostingState, Recruiter, Submission
from covote.recruiting.postings import Postings
from covote.study.budget import update_budget
from covote.study.database.schema import participants, slots
from covote.study.fees import Fees, with_approvals
from covote.study.folder import Study
from covote.study.launch import Launch, read_launch, refuse_changed_terms, write_launch
from covote.study.tasks import task_of

RATE_SAMPLE = 500_00  # cents, whose fee gives the service's rate closely


@dataclass(frozen=True)
class Proposal:
    launch: Launch
    places: int  # at the recruiter, with those that gave no counted finisher
    new_places: int
    wasted: int
    short: int  # places that are needed, and that the budget cannot pay for
    filled: int
    place_cost: int  # at most, with fees
    place_fees: int
    spare: int  # places at the recruiter that nobody is wanted for
    total: int  # the most that the whole study costs, as far as is known
    worker_ids: list[str]
    follows: Launch | None  # as it stood when this was worked out

    @property
    def is_over(self) -> bool:
        """Whether every place that can be paid for has its finisher."""
        return self.filled >= self.launch.places - self.short


class Campaign:
    def __init__(
        self, study: Study, recruiter: Recruiter, clock: Callable[[], float] = time.time
    ) -> None:
        refuse_changed_terms(study.launch(), study.settings)
        self._study, self._recruiter, self._clock = study, recruiter, clock
        self._pay, self._fees = study.settings.pay, Fees(recruiter.fee)
        self.postings = Postings(study, recruiter, clock)

    def propose(self, finishers: int | None = None) -> Proposal:
        """What it takes to get this many finishers; by default, as many as were asked for last."""
        if (launch := self._study.launch()) and launch.state == "closed":
            raise InputError("Recruiting is closed for good. `covote copy` makes a new study.")
        return self._propose(finishers, look(self.postings).submissions)

    def _propose(self, finishers: int | None, submissions: list[Submission]) -> Proposal:
        earlier, pay = self._study.launch(), self._pay
        if pay.budget is None and pay.most:
            raise InputError(
                "Set `budget` under [pay] in study.toml: the most to spend, with fees."
            )
        follows_budget = finishers is None and not earlier and self._study.settings.design.adaptive
        finishers = self._checked(finishers, earlier)
        launched, raised = (earlier.reward, earlier.raised_reward) if earlier else (pay.finished, 0)
        reward, most, budget = raised or launched, max(pay.most, raised), pay.budget or 0
        cost = self._fees.cost(most, reward)
        payees = gather_payees(self._study, submissions, self._clock())
        lost = [payee for payee in payees if not (payee.counted or payee.at_work)]
        wasted = sum(map(self._places_used, lost)) + sum(
            max(self._places_used(payee) - 1, 0) for payee in payees if payee.counted
        )
        sunk = sum(self._beyond_a_place(payee, reward, most) for payee in payees)
        affordable = min(finishers, max(budget - sunk, 0) // cost) if cost else finishers
        if follows_budget and affordable:
            finishers = affordable  # the account's fees may be above the list price
        if affordable < finishers and finishers > (earlier.places if earlier else 0):
            raise InputError(
                f"{counted(finishers, 'finisher')} can cost {self._money(sunk + finishers * cost)} "
                f"with fees, and the budget is {self._money(budget)}. It pays for {affordable:,}. "
                "Raise `budget` in study.toml, or ask for fewer with --places."
            )
        before = sum(posting.places for posting in self.postings.public())
        places = max(before, wasted + affordable)
        self._refuse_if_unfunded((places - before) * cost)
        launch = Launch(
            venue=self._study.settings.recruit.venue,
            simulated=self._study.settings.recruit.pretend,
            currency=pay.currency,
            reward=launched,
            raised_reward=raised,
            audience=earlier.audience if self.is_posted and earlier else self._recruiter.audience(),
            hourly_minimum=self._recruiter.hourly_minimum(pay.currency),
            places=finishers,
        )
        return Proposal(
            launch,
            places=places,
            new_places=places - before,
            wasted=wasted,
            short=finishers - affordable,
            filled=sum(payee.counted for payee in payees),
            place_cost=cost,
            place_fees=cost - most,
            spare=places - wasted - affordable,
            total=sunk + affordable * cost,
            worker_ids=sorted({submission.worker_id for submission in submissions}),
            follows=earlier,
        )

    @property
    def is_posted(self) -> bool:
        return any(posting.remote_id for posting in self.postings.public())

    def carry_out(self, proposal: Proposal, draft: bool = False, resume: bool = True) -> None:
        """A draft is left for the researcher to publish. Only `resume` undoes a pause."""
        launch, pay = proposal.launch, self._pay
        if draft:
            launch = held_at(launch, self._recruiter.name, PostingState.DRAFT)
        reward = launch.raised_reward or launch.reward
        sums = {reward, pay.most - reward, pay.failed_check, pay.withdrew, RATE_SAMPLE}
        quotes = {cents: self._recruiter.fee(cents) for cents in sums if cents > 0}
        with self._study.database.write() as connection:
            if read_launch(connection) != proposal.follows:
                raise InputError(
                    "Recruiting has changed meanwhile, so nothing was done. Try again."
                )
            write_launch(connection, launch)
            update_budget(connection, self._study.settings, reward=reward, quotes=quotes)
            self.postings.want(connection, proposal.places, launch.reward)
        if proposal.is_over and (proposal.short or (proposal.spare and self._recruiter.pays)):
            # A service refills returned places by itself, and would send people in vain.
            why = "The budget pays for no more" if proposal.short else "No place is left to fill"
            self.postings.stop(False, "places", f"{why}, so recruiting is paused.")
            return
        self._recruiter.keep_out(proposal.worker_ids)
        offer = self._recruiter.open if resume else self._recruiter.top_up
        for posting in self.postings.public():
            remote_id = self.postings.make(posting)
            if not draft:
                offer(remote_id, posting.places)

    def top_up(self) -> Proposal | None:
        """Replace lost places, unless recruiting has been stopped, here or at the service."""
        seen = look(self.postings)
        if seen.failure:
            raise seen.failure
        if (launch := self._study.launch()) is None or launch.state != "open":
            return None
        proposal = self._propose(None, seen.submissions)
        if proposal.follows != launch:
            return None
        self.carry_out(proposal, resume=False)
        return proposal

    def _checked(self, finishers: int | None, earlier: Launch | None) -> int:
        with self._study.database.read() as connection:
            needed = connection.execute(select(func.count()).where(~slots.c.test_run)).scalar_one()
            real = ~participants.c.test_run & participants.c.consented_at.is_not(None)
            consented = connection.execute(select(func.count()).where(real)).scalar_one()
        if not needed:
            raise InputError(
                f"{self._study.folder} has no questions yet. "
                f"`covote {task_of(self._study).adds_items}` opens a round."
            )
        if consented and not earlier and self._study.settings.recruit.pretend:
            raise InputError(
                "Real participants have taken part, and a launch with pretend money would mark "
                "the study as simulated for good. Try it on a `covote copy`."
            )
        least = min(earlier.places, needed) if earlier else 1
        finishers = finishers or (least if earlier else needed)
        if not least <= finishers <= needed:
            raise InputError(
                f"--places is the total of finishers, from {least:,} to the {needed:,} that the "
                f"design needs. {finishers:,} is outside that."
            )
        return finishers

    def _places_used(self, payee: Payee) -> int:
        if self._recruiter.pays:
            return sum(submission.uses_place for submission in payee.submissions)
        return int(payee.consented and self._study.settings.recruit.links.single_use)

    def _beyond_a_place(self, payee: Payee, reward: int, most: int) -> int:
        """What a person costs that no counted place accounts for."""
        # Unless someone steps in, the service approves every submission in the end.
        rewards = sum(one.reward for one in payee.submissions if one.uses_place)
        cents = with_approvals(max(payee.owed, payee.account.paid, payee.reserve), rewards, reward)
        if payee.counted or payee.at_work:
            cents = max(cents - most, 0)
        return self._fees.cost(cents, reward)

    def _refuse_if_unfunded(self, cents: int) -> None:
        funds, name = self._recruiter.funds(), self._recruiter.name
        if funds and funds.currency != self._pay.currency:
            raise InputError(
                f"The {name} account is in {funds.currency}, and study.toml pays in "
                f"{self._pay.currency}. Change `currency` under [pay]."
            )
        if funds and cents > max(funds.cents, 0):
            raise InputError(
                f"The new places can cost {self._money(cents)}, and the {name} account has "
                f"{self._money(funds.cents)}. Add funds there."
            )

    def _money(self, cents: int) -> str:
        return money(cents, self._pay.currency)
