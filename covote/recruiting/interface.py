"""What a study asks of a recruiter. Sums are cents, and times are Unix seconds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from covote.core.errors import InputError


class SubmissionStatus(StrEnum):
    WORKING = "at work"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    REJECTED = "rejected"
    RETURNED = "returned or timed out"
    OTHER = "in a state that Covote does not know"


class PostingState(StrEnum):
    DRAFT = "a draft"
    OPEN = "open"
    PAUSED = "paused"
    ENDED = "stopped"  # or full, which only its submissions can tell


@dataclass(frozen=True)
class RemotePosting:
    """A posting as the service has it now. Its website can change all of this."""

    state: PostingState
    places: int = 0
    reward: int = 0


@dataclass(frozen=True)
class Submission:
    id: str
    worker_id: str  # as the service reports it; the one in our entry address proves nothing
    status: SubmissionStatus
    reward: int
    uses_place: bool
    posting: str
    bonuses: tuple[int, ...] = ()
    approves_at: float | None = None
    return_asked_at: float | None = None


@dataclass(frozen=True)
class Offer:
    """A posting as we want it. `key` is ours, and finds it again if the reply is lost."""

    key: str
    places: int
    reward: int
    only_for: str | None = None  # a worker who could not submit


@dataclass(frozen=True)
class BonusOrder:
    submission: Submission
    cents: int
    key: str


@dataclass(frozen=True)
class Funds:
    cents: int
    currency: str


class Recruiter(ABC):
    """A method that reaches a service raises a `ServiceError` when it fails.

    All may be called again after one, except `create` and the call from `prepare_bonuses`.
    """

    name: str
    pays: bool = True  # otherwise the researcher pays, from a sheet
    has_private_postings: bool = False
    largest_posting: int | None = None
    largest_batch: int = 1  # of approvals, or of one posting's bonuses
    has_returns: bool = False  # whether a submission can end with neither reward nor penalty
    pays_in_any_state: bool = False  # whether a bonus needs no approval
    # For how long the service refuses a second creation or bonus under the same key.
    remembers_keys_for: float = 0

    @abstractmethod
    def funds(self) -> Funds | None:
        """What the account can spend, where there is one."""

    @abstractmethod
    def fee(self, cents: int) -> int:
        """The service's charge on one reward or bonus."""

    def hourly_minimum(self, currency: str) -> int:
        return 0

    def audience(self) -> str:
        """Who the settings say may take part, in words."""
        return ""

    def vet(self, reward: int) -> list[str]:
        """Before a launch: refuse what the service's rules forbid, and warn of what they may."""
        return []

    @abstractmethod
    def create(self, offer: Offer) -> str:
        """Make a posting, and return the service's id for it."""

    @abstractmethod
    def find(self, key: str) -> str | None:
        """The id of the posting that was made under this key. Lists can lag."""

    @abstractmethod
    def open(self, posting: str, places: int) -> None:
        """Have the posting take workers, with this many places in all. It undoes any pause."""

    def top_up(self, posting: str, places: int) -> None:
        """The same, but a posting that someone has paused or stopped is left alone."""
        self.open(posting, places)

    @abstractmethod
    def stop(self, posting: str, for_good: bool) -> None:
        """Let nobody new start."""

    def read(self, posting: str) -> RemotePosting:
        """A state that we do not know counts as open."""
        raise self._not_offered("postings at a service")

    def is_open(self, posting: str) -> bool:
        """Whether the service may still send someone."""
        return self.read(posting).state == PostingState.OPEN

    @abstractmethod
    def submissions(self, posting: str, reward: int, with_bonuses: bool) -> list[Submission]:
        """All that the service shows of a posting's workers."""

    def confirms_entry(
        self, postings: list[str], worker_id: str, submission_id: str | None
    ) -> bool:
        """Whether the service sent this person. Someone is waiting, so it is asked only once."""
        return True

    def keep_out(self, worker_ids: list[str]) -> None:  # noqa: B027 - most need nothing
        """Hide further postings from those who have taken part."""

    def approve(self, submissions: list[Submission]) -> set[str]:
        """Pay their rewards, and return the ids of those that are approved by now."""
        raise self._not_offered("approval")

    def prepare_bonuses(self, orders: list[BonusOrder]) -> Callable[[], None]:
        """Do all that moves no money, and return the one call that does. It is never retried."""
        raise self._not_offered("bonuses")

    def reject(self, submission: Submission, reason: str) -> None:
        raise self._not_offered("rejection")

    def ask_return(self, submission: Submission, reason: str) -> None:
        raise self._not_offered("requests to return a submission")

    def give_back(self, submission: Submission) -> None:
        """Return a submission on its owner's behalf."""
        raise self._not_offered("returns of a submission")

    def notify(self, worker_ids: list[str], subject: str, text: str) -> dict[str, str]:
        """Write to workers, and return why it failed for some."""
        raise self._not_offered("messages to workers")

    def private_link(self, posting: str) -> str:
        """Where the worker finds a posting that is only for them."""
        raise self._not_offered("postings for one worker")

    def _not_offered(self, what: str) -> InputError:
        return InputError(f"With {self.name}, Covote offers no {what}.")
