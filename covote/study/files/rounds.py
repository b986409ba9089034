"""Items that arrive in rounds. Real participants and test runs each have rounds of their own.

A round is a folder of pictures and the table that lists them, then its rows in the database.
Only the rows make it real: a folder without them is left over, and is replaced.
"""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection, func, select

from covote.core.errors import InputError
from covote.core.files import new_folder
from covote.core.tables import read_table, write_table
from covote.study.allocation.counting import COUNTS
from covote.study.database.frames import read_frame
from covote.study.database.schema import items, participants, slots
from covote.study.folder import Study

ROUNDS, LISTING = "rounds", "questions.csv"
COLUMNS = ("item", "image", "file", "share", "gold")


@dataclass(frozen=True)
class RoundStatus:
    rounds: int
    places: int  # in all rounds
    waiting: dict[int, int]  # finishers that each round lacks; an exclusion can reopen any

    @property
    def unfinished(self) -> str:
        """A sentence for each round that is open."""
        return " ".join(
            f"Round {number} is open: {lacking:,} more must finish."
            for number, lacking in self.waiting.items()
        )


def round_status(connection: Connection, test_run: bool) -> RoundStatus:
    finished = select(participants.c.slot).where(participants.c.test_run == test_run, COUNTS)
    filled, conditions = (
        set(connection.scalars(finished)),
        _items(connection, test_run)["condition"],
    )
    ours = select(slots.c.number, slots.c.item_ids).where(slots.c.test_run == test_run)
    places = connection.execute(ours.order_by(slots.c.number)).all()
    number_of = {name: number for number, name in enumerate(conditions.unique(), 1)}
    waiting = Counter(number_of[conditions[ids[0]]] for slot, ids in places if slot not in filled)
    return RoundStatus(len(number_of), len(places), dict(waiting))


def dealt_ids(connection: Connection, test_run: bool) -> list[int]:
    """The items in the slots of the real participants, or else of the test runs."""
    trial_lists = connection.scalars(select(slots.c.item_ids).where(slots.c.test_run == test_run))
    return sorted({item for trial_list in trial_lists for item in trial_list})


def round_name(number: int, test_run: bool) -> str:
    return f"{'test-' * test_run}round-{number}"


@contextmanager
def round_folder(study: Study, number: int, test_run: bool) -> Iterator[Path]:
    """Yield a folder to fill with the next round's pictures and `write_listing`."""
    target = _folder(study, number, test_run)
    shutil.rmtree(target, ignore_errors=True)
    with new_folder(target) as draft:
        yield draft


def write_listing(listing: pd.DataFrame, draft: Path) -> None:
    """It has `COLUMNS`, and the task's own. `gold` is the right answer, or blank."""
    write_table(listing, draft / LISTING)


def add_round(study: Study, number: int, test_run: bool) -> None:
    """Open a round from its folder. Each of its slots goes to `votes_per_item` people."""
    folder, listing = _folder(study, number, test_run), _read_listing(study, number, test_run)
    rows = pd.DataFrame(
        {
            "name": listing["item"],
            "image": listing["image"],
            "condition": f"round {number}",
            "file": f"{ROUNDS}/{folder.name}/" + listing["file"],
            "digest": [
                hashlib.sha256((folder / file).read_bytes()).hexdigest() for file in listing["file"]
            ],
        }
    )
    with study.database.write() as connection:
        first = connection.execute(select(func.count()).select_from(items)).scalar_one()
        rows["id"] = range(first, first + len(rows))
        connection.execute(items.insert(), rows.to_dict("records"))  # type: ignore[arg-type]
        trial_lists = [ids.tolist() for _, ids in rows["id"].groupby(listing["share"], sort=False)]
        numbered = enumerate(
            trial_lists * study.settings.design.votes_per_item,
            round_status(connection, test_run).places,
        )
        connection.execute(
            slots.insert(),
            [
                {"test_run": test_run, "number": at, "item_ids": trial_list}
                for at, trial_list in numbered
            ],
        )


def read_rounds(study: Study, test_run: bool) -> pd.DataFrame:
    """Every open or finished round's listing, as text, and its number under `round`."""
    with study.database.read() as connection:
        stored = _items(connection, test_run)
    listings = []
    for number in range(1, stored["condition"].nunique() + 1):
        listing = _read_listing(study, number, test_run)
        asked = stored.loc[stored["condition"] == f"round {number}", ["name", "image"]]
        if listing[["item", "image"]].to_numpy().tolist() != asked.to_numpy().tolist():
            raise InputError(
                f"{_folder(study, number, test_run) / LISTING} no longer lists the questions that "
                "were asked. Restore it."
            )
        listings.append(listing.assign(round=number))
    if not listings:
        return pd.DataFrame(columns=[*COLUMNS, "round"])
    return pd.concat(listings, ignore_index=True)


def round_gold(study: Study) -> dict[str, str]:
    """The right answer to each hidden question."""
    gold: dict[str, str] = {}
    for test_run in (False, True):
        hidden = read_rounds(study, test_run).query("gold != ''")
        gold.update(zip(hidden["item"], hidden["gold"], strict=True))
    return gold


def _items(connection: Connection, test_run: bool) -> pd.DataFrame:
    stored = read_frame(select(items).order_by(items.c.id), connection, index="id")
    return stored.loc[dealt_ids(connection, test_run)]


def _folder(study: Study, number: int, test_run: bool) -> Path:
    return study.stimuli / ROUNDS / round_name(number, test_run)


def _read_listing(study: Study, number: int, test_run: bool) -> pd.DataFrame:
    return read_table(_folder(study, number, test_run) / LISTING, COLUMNS)
