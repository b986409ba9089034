"""Picks the recruiter that a study's settings name."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from covote.core.errors import InputError
from covote.mturk.entry_exit import MTurkEntryExit
from covote.prolific.entry_exit import ProlificEntryExit
from covote.recruiting.interface import Recruiter
from covote.recruiting.links import LinkEntryExit, Links
from covote.study.folder import Study
from covote.study.participants.entry_exit import EntryExit

if TYPE_CHECKING:
    from covote.standins.pool import PoolStandIn
    from covote.standins.service import StandIn

STAND_IN_BOOKS = "stand-in.json"


def entry_exit_of(study: Study) -> EntryExit:
    if study.settings.recruit.service == "mturk":
        return MTurkEntryExit(study)
    if study.settings.recruit.service == "prolific":
        return ProlificEntryExit(study)
    return LinkEntryExit(study)


def recruiter_of(study: Study, clock: Callable[[], float] = time.time) -> Recruiter:
    """The transports are imported here, so that the server loads neither."""
    if study.settings.recruit.service == "mturk":
        from covote.mturk.recruiter import MTurk

        return MTurk(study, clock)
    if study.settings.recruit.service == "prolific":
        from covote.prolific.recruiter import Prolific

        return Prolific(study)
    return Links(study)


def stand_in_of(study: Study) -> "StandIn[Any]":
    """The imitation of the study's service, with the pretend account that the folder keeps."""
    from covote.standins.mturk.api import MTurkStandIn
    from covote.standins.prolific.api import ProlificStandIn

    recruit = study.settings.recruit
    if not (recruit.stand_in and recruit.service_pays):
        raise InputError(
            'Set stand_in = true, and service = "prolific" or "mturk", under [recruit] in '
            f"{study.folder / 'study.toml'}. Do that in a `covote copy`: it is simulated for good."
        )
    kind = MTurkStandIn if recruit.service == "mturk" else ProlificStandIn
    service = kind(study.folder / STAND_IN_BOOKS)
    service.books.currency = study.settings.pay.currency
    if isinstance(service, ProlificStandIn):
        named = recruit.prolific
        service.adopt(named.workspace, named.project, named.filter_set)
    return service


def pool_stand_in_of(study: Study) -> "PoolStandIn | None":
    """The imitation of the site that sends and rewards the study's people, if there is one."""
    from covote.standins.pool import REWARDED, SCREENED_OUT, PoolStandIn

    recruit, links = study.settings.recruit, study.settings.recruit.links
    if not (recruit.stand_in and recruit.site_rewards):
        return None
    fates = {links.completion_code: REWARDED, links.screened_out_code: SCREENED_OUT}
    return PoolStandIn(
        str(recruit.address),
        links.id_parameter or "participantId",
        gives_credit=links.rewarded == "credit",
        codes={code: fate for code, fate in fates.items() if code},
    )
