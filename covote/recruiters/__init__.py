"""Picks the recruiter that a study's settings name."""

import time
from collections.abc import Callable

from covote.mturk.entry_exit import MTurkEntryExit
from covote.prolific.entry_exit import ProlificEntryExit
from covote.recruiting.interface import Recruiter
from covote.recruiting.links import LinkEntryExit, Links
from covote.study.folder import Study
from covote.study.participants.entry_exit import EntryExit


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
