"""Keeps the design in the database in step with the folder, and fixes it once people answer."""

import json
import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.study.advice import advice_in_scores, is_same_advice, store_advice, stored_advice
from covote.study.allocation.adaptive_state import follow_target, forget_adaptive_state
from covote.study.allocation.balance import BalancePlan, default_trials
from covote.study.allocation.places import wanted_places
from covote.study.database import get_fact, set_fact
from covote.study.database.frames import read_frame
from covote.study.database.schema import Stage, advice, items, participants, slots, trials
from covote.study.editions import note_growth, note_new_design
from covote.study.files import manifest
from covote.study.folder import Study
from covote.study.settings.procedure import Experiment
from covote.study.settings.task import Design
from covote.study.stored_stimuli import digest_of
from covote.study.tasks import task_of

_FRESH_RECORD = {"slot": None, "group": None, "practised": 0, "catches": None}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Wanted:
    design: Design
    experiment: Experiment
    items: pd.DataFrame  # with the columns of the table `items`, less its id
    deals: bool  # whether these are the trials' items, and not only pictures to make items from
    advice: pd.DataFrame | None


def stored_design(connection: Connection) -> Design:
    return Design.model_validate(json.loads(get_fact(connection, "design")))


def stored_experiment(connection: Connection) -> Experiment:
    return Experiment.model_validate_json(get_fact(connection, "experiment") or "{}")


def stored_items(connection: Connection) -> pd.DataFrame:
    """The table `items`, indexed by id."""
    return read_frame(select(items).order_by(items.c.id), connection, index="id")


def plan_for(study: Study, listed: pd.DataFrame) -> BalancePlan:
    """The plan that `study.toml` asks for, with these items. A team is not held to one."""
    design, groups = study.settings.design, len(study.settings.procedures)
    images, levels = listed["image"].nunique(), listed["condition"].nunique()
    trials = design.trials or default_trials(images, levels)
    votes = 1 if study.settings.team else design.votes_per_item
    try:
        return BalancePlan(images, levels, trials, votes, groups)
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
        if wanted.experiment.by_team:
            append_items(connection, wanted.items)
            revise_design(connection, wanted.design)
            set_fact(connection, "experiment", wanted.experiment.model_dump_json())
        elif wanted.deals:
            _sync_slots(connection, wanted, plan, wanted_places(study.settings, plan))
        if wanted.design.adaptive:
            follow_target(connection, study.settings.adaptive.target)
    return plan


def listed_items(study: Study) -> pd.DataFrame:
    """`items.csv` as the table `items` has it. A team's pictures are read only once."""
    listed = manifest.read_items(study.folder)
    files = manifest.existing_files(listed["file"], study.folder / manifest.ITEMS)
    listed = listed.assign(name=listed["item"], file=listed["file"].str.replace("\\", "/"))
    known: dict[str, str] = {}
    if study.settings.team:
        with study.database.read() as connection:
            if _has_real_answers(connection) or len(files) > _count_items(connection):
                known = dict(connection.execute(select(items.c.file, items.c.digest)).all())
    listed["digest"] = [
        known.get(name) or digest_of(file) for name, file in zip(listed["file"], files, strict=True)
    ]
    columns = ["name", "image", "condition", "file", "digest"]
    return listed[columns].sort_values("name", ignore_index=True)


def append_items(connection: Connection, listed: pd.DataFrame) -> int:
    """Store those that are new, after the others, and return their number."""
    names = connection.scalars(select(items.c.name)).all()
    if len(new := listed[~listed["name"].isin(names)]):
        _insert_items(connection, new, len(names))
        note_growth(connection)
    return len(new)


def revise_design(connection: Connection, design: Design) -> None:
    """For a team, whose design may change in ways that keep every answer's meaning."""
    if design != stored_design(connection):
        set_fact(connection, "design", design.model_dump_json())
        note_growth(connection)


def _read_folder(study: Study) -> _Wanted:
    experiment, listed = study.settings.experiment, listed_items(study)
    given = None
    if experiment.advisors:
        with study.database.read() as connection:
            is_fixed = _has_real_answers(connection)
        if not is_fixed:
            given = advice_in_scores(study, listed["name"].tolist())
    deals = not task_of(study).adds_items
    return _Wanted(study.settings.design, experiment, listed, deals, given)


def _allowed_changes(connection: Connection, study: Study, wanted: _Wanted) -> list[str]:
    before, experiment = stored_design(connection), stored_experiment(connection)
    stored, listed = stored_items(connection), wanted.items
    grows = experiment.by_team and wanted.experiment.by_team
    free = set()
    if grows:
        listed = listed[listed["name"].isin(stored["name"])]
        keeps_classes = set(before.classes) <= set(wanted.design.classes)
        free = {"votes_per_item", "seed", *["classes"] * keeps_classes}
    changes = [
        f"{key} was {json.dumps(old, ensure_ascii=False)}"
        for key, old in before
        if old != getattr(wanted.design, key) and key not in free
    ]
    if not grows:
        changes += _experiment_changes(experiment, wanted.experiment)
    rows = pd.concat([stored, listed]).drop_duplicates(keep=False)
    if len(rows) and wanted.deals:
        changes.append(f"the stimuli differ at {some(rows['name'].unique())}")
    is_fixed = _has_real_answers(connection)
    if changes and is_fixed:
        rename = " `covote classes` renames a team's class." if grows else ""
        raise InputError(
            f"The design of {study.folder} cannot change, because people have answered: "
            f"{'; '.join(changes)}. To run the new design, make it a new study with "
            f"`covote copy {quoted(study.folder)} NEW`. Then undo the change here.{rename}"
        )
    if changes or is_fixed or wanted.advice is None:
        return changes
    is_same = is_same_advice(wanted.advice, stored_advice(connection))
    return [] if is_same else ["the advice differs"]


def _experiment_changes(before: Experiment, after: Experiment) -> list[str]:
    if before.by_team != after.by_team:
        return [f"there was {'a' if before.by_team else 'no'} [team]"]
    if list(before.procedures) != list(after.procedures):
        return [f"the groups were {some(filter(None, before.procedures)) or 'none'}"]
    return [
        f"{key} was {'not set' if old is None else json.dumps(old)}"
        + (f" in the group {name!r}" if name else "")
        for name, then, now in [
            *((name, one, after.procedures[name]) for name, one in before.procedures.items()),
            ("", before.session, after.session),
        ]
        for key, old in then
        if old != getattr(now, key)
    ]


def _has_real_answers(connection: Connection) -> bool:
    real = select(trials.c.position).join(participants).where(~participants.c.test_run)
    return connection.scalar(real.where(trials.c.label.is_not(None)).limit(1)) is not None


def _count_items(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(items)).scalar_one()


def _forget_design(connection: Connection) -> int:
    """Real participants, none of whom has answered, stay and get a new slot when they go on."""
    forget_adaptive_state(connection)
    for table in (advice, trials, slots, items):
        connection.execute(table.delete())
    connection.execute(participants.update().values(_FRESH_RECORD))
    at_work = participants.update().where(participants.c.stage == Stage.WORKING)
    connection.execute(at_work.values(started_at=None))
    return connection.execute(participants.delete().where(participants.c.test_run)).rowcount


def _store_design(connection: Connection, wanted: _Wanted) -> None:
    if wanted.deals:
        _insert_items(connection, wanted.items, 0)
    if wanted.advice is not None:
        store_advice(connection, wanted.advice)
    set_fact(connection, "design", wanted.design.model_dump_json())
    set_fact(connection, "experiment", wanted.experiment.model_dump_json())
    note_new_design(connection)


def _insert_items(connection: Connection, listed: pd.DataFrame, first_id: int) -> None:
    rows = listed.assign(id=range(first_id, first_id + len(listed))).to_dict("records")
    connection.execute(items.insert(), rows)  # type: ignore[arg-type]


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
    group, dealt = plan.deal_groups(np.random.default_rng(wanted.design.seed))
    trial_lists = item_ids[np.arange(plan.levels)[:, None], dealt].reshape(plan.finishers, -1)
    names = list(wanted.experiment.procedures)
    connection.execute(
        slots.insert(),
        [
            {
                "test_run": test_run,
                "number": number,
                "item_ids": trial_lists[number].tolist(),
                "group": names[group[number]] or None,
            }
            for test_run, number in missing
        ],
    )
