"""Launches, tops up, pauses and closes recruiting, with the checks that come first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from covote.core.errors import InputError
from covote.core.money import money
from covote.operations.campaign import Campaign, Proposal
from covote.operations.recruit_wording import costs, what_is_open
from covote.payment.backups import refuse_backup
from covote.payment.grading import bonus_gold
from covote.payment.payroll import Payroll
from covote.payment.settle import find_payees
from covote.recruiters import recruiter_of
from covote.recruiters.address import check_address
from covote.recruiting.following import notices
from covote.recruiting.interface import PostingState
from covote.recruiting.readiness import low_pay_warning, refuse_template_consent
from covote.study.folder import Study
from covote.study.settings.recruit import CHOOSE_A_SERVICE, CLOSURES


@dataclass(frozen=True)
class PlacesRun:
    """What it takes to get the finishers: a proposal until it is `done`."""

    done: bool
    finishers: int
    new_places: int
    total: int  # the most that the whole study costs, with fees
    currency: str
    draft: bool
    lines: list[str]
    warnings: list[str]
    outcome: str = ""  # what is open, once it is done


class PendingPlaces:
    def __init__(self, study: Study, finishers: int | None, draft: bool) -> None:
        self._study, self._campaign = study, _campaign(study)
        self._places = places = self._campaign.propose(finishers)
        if draft:
            self._refuse_draft()
        self.proposal = PlacesRun(
            done=False,
            finishers=places.launch.places,
            new_places=places.new_places,
            total=places.total,
            currency=places.launch.currency,
            draft=draft,
            lines=costs(study, places),
            warnings=self._vet(),
        )

    def carry_out(self) -> PlacesRun:
        self._campaign.carry_out(self._places, self.proposal.draft)
        return replace(self.proposal, done=True, outcome=what_is_open(self._study, self._places))

    def _refuse_draft(self) -> None:
        postings = self._campaign.postings
        if not self._study.settings.recruit.has_drafts:
            raise InputError(f"With {postings.recruiter.name}, Covote offers no drafts.")
        for posting in postings.public():
            if posting.remote_id and (
                postings.recruiter.read(posting.remote_id).state != PostingState.DRAFT
            ):
                raise InputError("The study has been published, and cannot be a draft again.")

    def _vet(self) -> list[str]:
        """Refuse what must not be launched, and return the warnings."""
        study, launch = self._study, self._places.launch
        recruiter = self._campaign.postings.recruiter
        if study.settings.pay.accuracy_bonus:
            with study.database.read() as connection:
                bonus_gold(study, connection)
        warnings = notices(study, time.time())
        if not self._campaign.is_posted:
            return warnings + recruiter.vet(launch.reward)
        if launch.audience and launch.audience != recruiter.audience():
            warnings.append(
                f"Warning: study.toml names another audience than {recruiter.name} was given, and "
                "that has no effect. Change a draft on their website, or make a `covote copy`."
            )
        pay = max(study.settings.pay.finished, launch.raised_reward)
        low = low_pay_warning(pay, study.settings.minutes, launch, "estimate")
        return [*warnings, low] if low else warnings


@dataclass(frozen=True)
class Notified:
    reached: int
    failures: dict[str, str]  # why, by pseudonym


@contextmanager
def proposing_places(
    study: Study, finishers: int | None, may_launch: bool = True, draft: bool = False
) -> Iterator[PendingPlaces]:
    """Nobody else recruits during the block."""
    study = replace(study)  # with the budget as study.toml has it now
    _campaign(study)
    if not may_launch and study.launch() is None:
        raise InputError(
            f"{study.folder} has not been launched. Run `covote recruit launch` first."
        )
    refuse_backup(study)
    refuse_template_consent(study)
    with study.database.exclusive_lock("recruiting"):
        check_address(study)
        yield PendingPlaces(study, finishers, draft)


def review_places(study: Study, finishers: int | None = None, draft: bool = False) -> PlacesRun:
    """Propose a launch, a top-up or a resumption. It changes nothing."""
    with proposing_places(study, finishers, draft=draft) as pending:
        return pending.proposal


def open_places_up_to(
    study: Study, finishers: int | None, at_most: int, draft: bool = False
) -> PlacesRun:
    """For a proposal that was confirmed earlier. If it costs more by now, nothing is opened."""
    with proposing_places(study, finishers, draft=draft) as pending:
        if pending.proposal.total > at_most:
            confirmed = money(at_most, pending.proposal.currency)
            raise InputError(f"The total with fees is above {confirmed}, so no place was opened.")
        return pending.carry_out()


def top_up(study: Study) -> Proposal | None:
    """Replace lost places. Nothing comes back once recruiting has been paused or closed."""
    with study.database.exclusive_lock("recruiting"):
        return _campaign(replace(study)).top_up()


def recruiting_notices(study: Study) -> list[str]:
    """Why recruiting was paused unasked, and any excess over the budget. It asks no service."""
    return notices(replace(study), time.time())


def stop_recruiting(study: Study, for_good: bool) -> None:
    with study.database.exclusive_lock("recruiting"):
        _campaign(study).postings.stop(for_good)


def notify_workers(study: Study, names: list[str], subject: str, message: str) -> Notified:
    payroll = Payroll(study, recruiter_of(study))
    by_id = {payee.worker_id: payee.name for payee in find_payees(payroll, names)}
    failures = payroll.recruiter.notify(list(by_id), subject, message)
    return Notified(len(by_id) - len(failures), {by_id[one]: why for one, why in failures.items()})


def _campaign(study: Study) -> Campaign:
    if study.settings.recruit.service is None:
        raise InputError(
            f"No recruiter is set up. Under [recruit] in {study.folder / 'study.toml'}, "
            f"{CHOOSE_A_SERVICE}, and `public_url`; under [pay], set `budget`. "
            f"{'. '.join(CLOSURES.values())}."
        )
    return Campaign(study, recruiter_of(study))
