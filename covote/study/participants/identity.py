"""Who an entrant is, and what proves it. An id only names a record, since anyone can type one."""

import hashlib
import hmac
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

from covote.study.database.schema import UNDER_WAY
from covote.study.folder import Study
from covote.study.participant import Participant
from covote.study.refusals import MalformedError

MAX_ID_LENGTH = 128
# They keep made-up ids apart from a recruiter's.
TEST_RUN, VISITOR = "test:", "visitor:"
# Sites write their placeholders with these. One that was left unfilled would be everyone's id.
_PLACEHOLDER = re.compile(r"[{}\[\]<>%$|]")
_RANDOM_ID = re.compile(r"[0-9a-z]{20,}")
_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")


def checked_id(typed: str) -> str:
    worker_id = " ".join(typed.split())
    if (
        not 0 < len(worker_id) <= MAX_ID_LENGTH
        or not worker_id.isprintable()
        or _PLACEHOLDER.search(worker_id)
        or worker_id.casefold().startswith((TEST_RUN, VISITOR))
    ):
        raise MalformedError("id: This is not a participant's id.")
    return worker_id


def folded_id(worker_id: str) -> str:
    """What the ways of typing one id have in common."""
    return " ".join(normalize("NFKC", worker_id).translate(_APOSTROPHES).casefold().split())


@dataclass(frozen=True)
class Identity:
    worker_id: str | None  # the recruiter's
    worker_hash: str
    folded_hash: str | None  # of the recruiter's id
    test_run: bool = False
    is_typed: bool = False  # a service spells an id one way, and a person in several
    is_secret: bool = False  # the browser drew it at random

    @classmethod
    def of(cls, study: Study, who: str, recruited: bool = True, test_run: bool = False) -> Self:
        if test_run or not recruited:
            key = study.hash_worker((TEST_RUN if test_run else VISITOR) + who)
            return cls(None, key, None, test_run, is_secret=bool(_RANDOM_ID.fullmatch(who)))
        typed = not study.settings.recruit.service_pays
        return cls(who, study.hash_worker(who), study.hash_worker(folded_id(who)), is_typed=typed)


@dataclass(frozen=True)
class Credentials:
    """What a browser brings besides the id."""

    keys: Sequence[str] = ()  # tokens and passing keys that it was given before
    submission: str | None = None  # the service's id for this sitting
    browser: str | None = None  # a random tag, which proves nothing
    # Asks the service whether it sent this entrant. It answers None if it cannot be asked.
    confirm: Callable[[], bool | None] | None = None

    def prove(self, person: Participant) -> bool:
        held: list[tuple[str | None, str | None]] = [(key, person.token) for key in self.keys]
        held += [(key, passing_key(person)) for key in self.keys if person.holds_key]
        held += [(self.submission, known) for known in (person.entered_as, person.handed_in_as)]
        return any(
            given and known and hmac.compare_digest(given.encode(), known.encode())
            for given, known in held
            if not (person.erased_at and known == person.handed_in_as)  # then it is a mere mark
        )


def passing_key(person: Participant) -> str:
    """What a browser keeps in its history and storage, where the computer's next user may look.

    It opens the record until its owner has seen their last page. The token does so for good.
    """
    return hashlib.sha256(person.token.encode()).hexdigest()[:32]


def is_unclaimed(person: Participant) -> bool:
    """Whether the id alone opens the record.

    It does before consent, when there is nothing to lose. It also does, once, for someone who
    was under way when the study was upgraded from a format that gave no keys.
    """
    return person.consented_at is None or (not person.holds_key and person.stage in UNDER_WAY)
