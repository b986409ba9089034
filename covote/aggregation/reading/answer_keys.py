"""A column of true labels in a wide table, which would pass for the best of the workers."""

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np

from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.reading.headers import PERSON, words
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted

EVERY_COLUMN = "*"  # As the label's column: all that look like votes are so.
MAX_CHANCE = 0.01  # That a worker as good as the next best makes no slip at all.
_KINDS = re.compile(
    r"(.* )?(species|genus|taxon|breed|variety|diagnosis|pathology|biopsy|histology|type|kind"
    r"|class|category|key|solution|outcome)( name)?"
)
_SERIES = re.compile(rf"(?P<role>{PERSON}|judge|expert|label|answer|vote) .+|(?P<stem>\D*?) ?\d+")
_PEOPLE = re.compile(rf".*\b({PERSON}|judge|expert|dr|doctor|student|person)\b.*")


def refuse_odd_headers(table: Table, workers: Sequence[str]) -> None:
    """Stop at a header that names a kind of thing, or alone breaks the others' numbering."""
    series = Counter(map(_series, workers))
    usual, size = series.most_common(1)[0]
    for name in workers:
        if _PEOPLE.fullmatch(words(name)) or len(workers) < 2:
            continue
        if _KINDS.fullmatch(words(name)) and not all(_KINDS.fullmatch(words(n)) for n in workers):
            raise _doubt(table, name, workers, "its name is no person's")
        if 2 <= size == len(workers) - 1 and _series(name) != usual:
            raise _doubt(table, name, workers, "it is named unlike the others")


def _series(header: str) -> str:
    """What `rater 1` and `rater B` have in common, or `label_ann` and `label_bo`."""
    found = _SERIES.fullmatch(words(header))
    return f"{found['role'] or found['stem']}…" if found else str(header)


def refuse_flawless_worker(votes: Table, evidence: Evidence) -> None:
    """Stop if one column equals the gold wherever both are filled, as no other comes near doing."""
    truth = evidence.gold[evidence.votes.item]
    worker, size = evidence.votes.worker[truth != NONE], len(evidence.workers)
    answers = np.bincount(worker, minlength=size)
    right = np.bincount(worker, (evidence.votes.label == truth)[truth != NONE], size)
    if size < 2 or not answers.any():
        return
    best = int(np.argmax(answers * (right == answers)))
    # Someone else with a few lucky answers says little of how good workers are.
    rival = np.delete((right + 1) / (answers + 2), best).max()
    if right[best] == answers[best] == answers.max() and rival ** answers[best] < MAX_CHANCE:
        why = f"it equals all {counted(int(answers[best]), 'gold label')} that it meets"
        raise _doubt(votes, evidence.workers[best], evidence.workers, why)


def _doubt(table: Table, column: str, workers: Sequence[str], why: str) -> InputError:
    others = [str(name) for name in workers if name != column]
    fault = (
        f"{table.source}: the column {column!r} may hold the truth, and not votes like "
        f"{some(others, 3)}, as {why}."
    )
    if not table.flags:
        return InputError(f"{fault} Remove it, or give a row for each vote if it is a worker.")
    remedy = f"--gold {quoted(table.source)} --gold-column {quoted(str(column))}"
    prefix = commonprefix(others).rstrip("0123456789")  # noqa: RUF071 - these are no paths
    if prefix and not str(column).casefold().startswith(prefix.casefold()):
        remedy += f" to use it, or --label-column {quoted(f'{prefix}*')} to pass it over"
    return InputError(
        f"{fault} If it is the truth, add {remedy}. If it is a worker, add --label-column "
        f"{quoted(EVERY_COLUMN)}."
    )
