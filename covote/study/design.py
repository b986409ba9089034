"""Keeps the design in the database in step with the folder, and fixes it once people answer."""

import json
import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.study.allocation.adaptive_state import follow_target, forget_adaptive_state
from covote.study.allocation.balance import BalancePlan
from covote.study.allocation.places import wanted_places
from covote.study.database import get_fact, set_fact
from covote.study.database.frames import read_frame
from covote.study.database.schema import Stage, items, participants, slots, trials
from covote.study.files import manifest
from covote.study.folder import Study
from covote.study.settings.task import Design
from covote.study.stored_stimuli import digest_of
from covote.study.tasks import task_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Wanted:
    design: Design
    items: pd.DataFrame  # with the columns of the table `items`, less its id
    deals: bool  # whether these are the trials' items, and not only pictures to make items from


def stored_design(connection: Connection) -> Design:
    return Design.model_validate(json.loads(get_fact(connection, "design")))


def stored_items(connection: Connection) -> pd.DataFrame:
    """The table `items`, indexed by id."""
    return read_frame(select(items).order_by(items.c.id), connection, index="id")


def plan_for(study: Study, listed: pd.DataFrame) -> BalancePlan:
    """The plan that `study.toml` asks for, with these items."""
    design = study.settings.design
    images, levels = listed["image"].nunique(), listed["condition"].nunique()
    try:
        return BalancePlan(images, levels, design.trials, design.votes_per_item)
    except InputError as error:
        raise InputError(f"{study.folder / 'study.toml'}: {error}") from None


def pending_changes(study: Study) -> list[str]:
    """How the folder's design differs from the stored one. Refused once real answers exist."""
    wanted = _read_folder(study)
    with study.database.read() as connection:
        changes = _allowed_changes(connection, study, wanted)
    plan_for(study, wanted.items)
    return changes


def sync_design(study: Study) -> BalancePlan:
    """Make the folder's design the stored one. Test runs of another design are dropped."""
    wanted = _read_folder(study)
    with study.database.write() as connection:
        first = not get_fact(connection, "design")
        changes = [] if first else _allowed_changes(connection, study, wanted)
        plan = plan_for(study, wanted.items)
        if changes:
            dropped = _forget_design(connection)
            loss = f" Dropped {counted(dropped, 'test run')}." if dropped else ""
            log.warning("The design changed (%s).%s", "; ".join(changes), loss)
        if first or changes:
            _store_design(connection, wanted)
        if wanted.deals:
            _sync_slots(connection, wanted, plan, wanted_places(study.settings, plan))
        if wanted.design.adaptive:
            follow_target(connection, study.settings.adaptive.target)
    return plan


def _read_folder(study: Study) -> _Wanted:
    design = study.settings.design
    listed = manifest.read_items(study.folder)
    files = manifest.existing_files(listed["file"], study.folder / manifest.ITEMS)
    listed = listed.assign(
        name=listed["item"],
        file=listed["file"].str.replace("\\", "/"),
        digest=[digest_of(file) for file in files],
    )
    columns = ["name", "image", "condition", "file", "digest"]
    return _Wanted(
        design,
        listed[columns].sort_values("name", ignore_index=True),
        not task_of(study).adds_items,
    )


def _allowed_changes(connection: Connection, study: Study, wanted: _Wanted) -> list[str]:
    before = stored_design(connection)
    changes = [
        f"{key} was {json.dumps(old, ensure_ascii=False)}"
        for key, old in before
        if old != getattr(wanted.design, key)
    ]
    rows = pd.concat([stored_items(connection), wanted.items]).drop_duplicates(keep=False)
    if len(rows) and wanted.deals:
        changes.append(f"the stimuli differ at {some(rows['name'].unique())}")
    real_answers = select(func.sum(participants.c.answered)).where(~participants.c.test_run)
    if changes and connection.scalar(real_answers):
        raise InputError(
            f"The design of {study.folder} cannot change, because people have answered: "
            f"{'; '.join(changes)}. To run the new design, make it a new study with "
            f"`covote copy {quoted(study.folder)} NEW`. Then undo the change here."
        )
    return changes


def _forget_design(connection: Connection) -> int:
    """Real participants, none of whom has answered, stay and get a new slot when they go on."""
    forget_adaptive_state(connection)
    for table in (trials, slots, items):
        connection.execute(table.delete())
    connection.execute(participants.update().values(slot=None))
    at_work = participants.update().where(participants.c.stage == Stage.WORKING)
    connection.execute(at_work.values(started_at=None))
    return connection.execute(participants.delete().where(participants.c.test_run)).rowcount


def _store_design(connection: Connection, wanted: _Wanted) -> None:
    if wanted.deals:
        listed = wanted.items.reset_index(names="id")
        connection.execute(items.insert(), listed.to_dict("records"))  # type: ignore[arg-type]
    set_fact(connection, "design", wanted.design.model_dump_json())
    # Lets a server that is still running see that what it loaded is out of date.
    set_fact(connection, "edition", str(int(get_fact(connection, "edition") or 0) + 1))


def _sync_slots(connection: Connection, wanted: _Wanted, plan: BalancePlan, places: int) -> None:
    """An adaptive study's places follow its budget, but none that has been handed out goes."""
    missing: list[tuple[bool, int]] = []
    for test_run in (False, True):
        ours = slots.c.test_run == test_run
        stored = connection.execute(select(func.count()).where(ours)).scalar_one()
        if stored > places:
            last = select(func.max(participants.c.slot)).where(participants.c.test_run == test_run)
            kept = max(places, (connection.scalar(last) or 0) + 1)
            connection.execute(slots.delete().where(ours, slots.c.number >= kept))
        missing += [(test_run, number) for number in range(stored, places)]
    if not missing:
        return
    listed = wanted.items.reset_index(names="id")
    item_ids = listed.pivot(index="condition", columns="image", values="id").to_numpy()
    dealt = plan.deal(np.random.default_rng(wanted.design.seed))
    trial_lists = item_ids[np.arange(plan.levels)[:, None], dealt].reshape(plan.finishers, -1)
    connection.execute(
        slots.insert(),
        [
            {"test_run": test_run, "number": number, "item_ids": trial_lists[number].tolist()}
            for test_run, number in missing
        ],
    )
