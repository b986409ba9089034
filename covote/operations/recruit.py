"""Launches, tops up, pauses and closes recruiting, with the checks that come first."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from covote.core.errors import InputError
from covote.operations.campaign import Campaign, Proposal
from covote.payment.payroll import Payroll
from covote.payment.settle import find_payees
from covote.recruiters import recruiter_of
from covote.recruiters.address import check_address
from covote.recruiting.readiness import low_pay_warning, refuse_template_consent
from covote.study.folder import Study
from covote.study.settings.recruit import CHOOSE_A_SERVICE, CLOSURES


@dataclass(frozen=True)
class PendingPlaces:
    proposal: Proposal
    low_pay: str  # a warning, or empty
    _campaign: Campaign

    def carry_out(self) -> None:
        self._campaign.carry_out(self.proposal)


@dataclass(frozen=True)
class Notified:
    reached: int
    failures: dict[str, str]  # why, by pseudonym


@contextmanager
def proposing_places(
    study: Study, finishers: int | None, may_launch: bool
) -> Iterator[PendingPlaces]:
    """Nobody else recruits during the block."""
    campaign = _campaign(study)
    if not may_launch and study.launch() is None:
        raise InputError(
            f"{study.folder} has not been launched. Run `covote recruit launch` first."
        )
    refuse_template_consent(study)
    check_address(study)
    with study.database.exclusive_lock("recruiting"):
        proposal, settings = campaign.propose(finishers), study.settings
        warning = low_pay_warning(
            settings.pay.finished, settings.minutes, proposal.launch, "estimate"
        )
        yield PendingPlaces(proposal, warning, campaign)


def top_up(study: Study) -> Proposal | None:
    """Replace lost places. Nothing comes back once recruiting has been paused or closed."""
    with study.database.exclusive_lock("recruiting"):
        return _campaign(study).top_up()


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
