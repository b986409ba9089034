"""What a result was made from, so that one which no longer holds can be told."""

import hashlib
from dataclasses import dataclass

from covote.study.allocation.counting import counts
from covote.study.database.schema import Stage
from covote.study.design import stored_design
from covote.study.files.embeddings import EMBEDDINGS
from covote.study.files.manifest import GOLD
from covote.study.files.scores import score_files
from covote.study.folder import Study
from covote.study.participants.people import everyone


@dataclass(frozen=True)
class Basis:
    departures: int  # withdrawals and erasures, whose answers no result may go on showing
    digest: str  # of everything else that it depends on


def basis_of(study: Study, test_runs: bool, counted_only: bool) -> Basis:
    """Labels rest on the counted votes and the scores, and an export on every answer."""
    with study.database.read() as connection:
        people, classes = everyone(connection, test_runs), stored_design(connection).classes
    departures = sum(one.erased_at is not None for one in people) + sum(
        one.stage == Stage.WITHDRAWN and bool(one.finished_at or not counted_only) for one in people
    )
    files = [*study.folder.glob(str(GOLD)), *(score_files(study.scores) if counted_only else ())]
    files += study.folder.glob(str(EMBEDDINGS)) if counted_only else ()
    parts: list[object] = [(path.name, path.stat().st_mtime_ns) for path in files]
    parts += [(one.answered, one.seen_at) for one in people if one.in_team], classes
    if counted_only:
        parts += [one.pseudonym for one in people if counts(one)]
    else:
        parts += [
            (one.pseudonym, one.stage, one.answered, one.closed, one.excluded_for, counts(one))
            for one in people
        ]
    return Basis(departures, hashlib.sha256(repr(parts).encode()).hexdigest())
