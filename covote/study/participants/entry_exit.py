"""A recruiter's part in the browser: how participants arrive, and how they go back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from covote.study.database.schema import Stage
from covote.study.folder import Study


@dataclass(frozen=True)
class Leaver:
    stage: Stage  # FINISHED also for one who withdrew after finishing
    worker_id: str | None
    completion_code: str
    query: Mapping[str, str]  # of the page's address, so not to be trusted
    repeats: bool  # they have been sent back before, under another submission
    is_owed: bool


@dataclass(frozen=True)
class Exit:
    """The last page's sentence and button."""

    note: str = ""
    label: str = ""
    url: str = ""
    form: dict[str, str] | None = None  # to POST, where following a link will not do
    code: str | None = None  # to show in place of our own completion code


class EntryExit(ABC):
    """Needs no key and makes no call, so that the server can do without both."""

    id_parameters: tuple[str, ...]
    entry_parameter: str | None = None  # holds an id of the sitting, which only its owner knows
    submission_parameter: str | None = None  # where a worker can hold several submissions
    takes_visitors: bool = False
    service_confirms: bool = False  # whether it can be asked if it sent an entrant
    reward_note: str = ""  # where a site rewards finishers by itself, what they get
    framed_by: tuple[str, ...] = ()
    posts_to: tuple[str, ...] = ()
    turned_away: str = ""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.settings = study.settings.recruit

    def admits(self, worker_id: str) -> bool:
        return True

    @abstractmethod
    def way_out(self, leaver: Leaver) -> Exit: ...
