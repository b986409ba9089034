"""A study's data as tables, under pseudonyms."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import JSON, Connection, Text, cast, select

from covote.core.errors import InputError
from covote.core.files import output_folder, whole_file
from covote.core.no_answers import TIMEOUT
from covote.core.tables import read_sheet, write_table
from covote.study.advice import stored_advice
from covote.study.allocation.counting import SURPLUS, why_uncounted, within_quota
from covote.study.database.frames import read_frame
from covote.study.database.schema import TIMED_OUT, Stage, participants, trials
from covote.study.design import stored_design, stored_experiment, stored_items
from covote.study.experiment_columns import experiment_columns
from covote.study.files.origins import Origins
from covote.study.folder import Study
from covote.study.gold import gold_or_fault, with_chosen
from covote.study.participant import HOLDS_SLOT
from covote.study.settings.procedure import Experiment
from covote.study.settings.task import PARTICIPANT_COLUMNS, Design
from covote.study.tasks import task_of
from covote.study.tasks.interface import Task

VOTE_COLUMNS = [
    *("item", "worker", "label", "confidence", "image", "condition", "trial"),
    *("choice_ms", "rating_ms", "away_ms", "answered_at", "counted", "reason", "simulated"),
    "seen_before",
]
UNREADABLE = "unreadable_replies"
LAST_SECOND = 9e9  # near the end of pandas' calendar
_REPLIES = TypeAdapter(dict[str, str])


@dataclass(frozen=True)
class Collected:
    """Everything gathered from the real participants, or else from the test runs."""

    design: Design
    experiment: Experiment
    task: Task
    items: pd.DataFrame
    gold: pd.DataFrame
    votes: pd.DataFrame
    participants: pd.DataFrame
    simulated: bool
    gold_fault: str = ""  # why there is no gold


def collect(study: Study, test_runs: bool, needs_gold: bool = True) -> Collected:
    with study.database.read() as connection:
        design, items = stored_design(connection), stored_items(connection)
        experiment, advice = stored_experiment(connection), stored_advice(connection)
        people = _read_people(connection, test_runs)
        answers = _read_answers(connection, test_runs)
        task = task_of(study, design)
        items = task.own_items(connection, items, test_runs)
    gold, gold_fault = gold_or_fault(task, items["name"].tolist())
    if gold_fault and needs_gold:
        raise InputError(gold_fault)
    simulated = test_runs or study.simulated
    people = people.assign(simulated=int(simulated))
    votes = answers.join(items.rename(columns={"name": "item"}), on="item_id")
    votes = votes.join(people[["worker", "slot", "group", "reason"]], on="participant_id")
    eligible = votes[votes["reason"] == ""]
    item, slot = eligible["item_id"].to_numpy(), eligible["slot"].to_numpy(float)
    kept = within_quota(design, item, slot, pd.factorize(eligible["group"])[0])
    votes.loc[eligible.index[~kept], "reason"] = SURPLUS
    timed_out = votes["label"] == TIMED_OUT
    votes.loc[timed_out & (votes["reason"] == ""), "reason"] = TIMEOUT
    votes = votes.assign(
        label=votes["label"].mask(timed_out),
        trial=votes["position"] + 1,
        answered_at=_iso(votes["answered_at"]),
        counted=(votes["reason"] == "").astype(int),
        simulated=int(simulated),
    )
    added = task.vote_columns(test_runs)
    votes = votes.join(added, on="item")
    columns = [*VOTE_COLUMNS, *["asked"] * design.adaptive, *added]
    return Collected(
        design,
        experiment,
        task,
        items,
        pd.DataFrame(gold.items(), columns=["item", "label"], dtype=str),
        votes[columns].join(experiment_columns(votes, experiment, advice, gold)),
        _describe_people(people, votes, gold, experiment, _question_names(study)),
        simulated,
        gold_fault,
    )


def export_tables(collected: Collected, origins: Origins | None) -> dict[str, pd.DataFrame]:
    """By the names of their files."""
    tables = {
        "votes.csv": collected.votes,
        "gold.csv": collected.gold,
        "participants.csv": collected.participants,
    }
    if origins and origins.files:
        tables["items.csv"] = _describe_items(collected.items, origins)
    if collected.gold_fault:
        del tables["gold.csv"]
    else:
        tables["gold.csv"] = with_chosen(collected.task, collected.gold)
    return tables


def write_export(
    collected: Collected, out: Path, tables: dict[str, pd.DataFrame], texts: dict[str, str]
) -> list[str]:
    """Return the files' names. Replies can name their writers, so no other account reads them."""
    names = [*tables, *texts]
    if (taken := [name for name in names if (out / name).exists()]) and not _updates(
        collected, out
    ):
        raise InputError(
            f"{out / taken[0]} is not from an earlier export of these participants, and would be "
            "lost. Choose another --out."
        )
    with output_folder(out, names) as draft:
        for name, table in tables.items():
            write_table(table, draft / name, private=True)
        for name, text in texts.items():
            with whole_file(draft / name, private=True) as file:
                file.write_text(f"{text}\n", encoding="utf-8")
    return names


def _describe_items(items: pd.DataFrame, origins: Origins) -> pd.DataFrame:
    """The user's own paths stand here alone, since people publish the votes."""
    files = origins.files
    listed = items.rename(columns={"name": "item"})[["item", "image", "condition"]]
    listed["file"] = listed["item"].map(files).fillna(listed["image"].map(files))
    others = [part[["file", "reason"]] for part in (origins.returned, origins.left_out)]
    return pd.concat([listed, *others]).rename(columns={"reason": "left_out"})


def _updates(collected: Collected, out: Path) -> bool:
    """Whether `out` holds an export with nobody in it that this one lacks."""
    try:
        earlier = read_sheet(out / "participants.csv", PARTICIPANT_COLUMNS)
    except InputError:
        return False
    is_export = {"worker", "stage"} <= set(earlier.columns)
    return is_export and set(earlier["worker"]) <= set(collected.participants["worker"])


def _read_people(connection: Connection, test_runs: bool) -> pd.DataFrame:
    query = (
        select(
            *(
                column.label(column.key)
                for column in participants.c
                if not isinstance(column.type, JSON)
            ),
            cast(participants.c.closing_answers, Text).label("closing_answers"),
            cast(participants.c.catches, Text).label("catches"),
            HOLDS_SLOT.label("holds_slot"),
        )
        .where(participants.c.test_run == test_runs)
        .order_by(participants.c.id)
    )
    people = _with_numbers(read_frame(query, connection, index="id"))
    standing = people["excluded_for"].notna(), people["holds_slot"], people["in_team"]
    reasons = list(map(why_uncounted, people["stage"], *standing))
    return people.assign(worker=people["pseudonym"], reason=pd.array(reasons, dtype=str))


def _read_answers(connection: Connection, test_runs: bool) -> pd.DataFrame:
    query = (
        select(trials)
        .join(participants)
        .where(
            participants.c.test_run == test_runs,
            participants.c.stage != Stage.WITHDRAWN,
            trials.c.label.is_not(None),
        )
        .order_by(trials.c.participant_id, trials.c.position)
    )
    return _with_numbers(read_frame(query, connection))


def _with_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """SQLite lets any column hold text. A time that is no number becomes blank."""
    times = table.filter(regex="_(at|ms)$")
    return table.assign(
        **{name: pd.to_numeric(times[name], errors="coerce") for name in times.columns}
    )


def _describe_people(
    people: pd.DataFrame,
    votes: pd.DataFrame,
    gold: dict[str, str],
    experiment: Experiment,
    questions: list[str],
) -> pd.DataFrame:
    graded = votes[votes["item"].isin(gold)]
    right = graded["label"] == graded["item"].map(gold)
    withdrew = people["stage"] == Stage.WITHDRAWN
    described = people.assign(
        counted=(people["reason"] == "").astype(int),
        answers=people["answered"].mask(withdrew, 0),
        gold_accuracy=right.astype(float).groupby(graded["participant_id"]).mean().round(4),
        median_rating_ms=votes.groupby("participant_id")["rating_ms"].median(),
        minutes=((people["finished_at"] - people["consented_at"]).astype(float) / 60).round(2),
        arrived_at=_iso(people["arrived_at"]),
        finished_at=_iso(people["finished_at"]),
        member=people["worker_id"],
        catch_missed=people["catches"]
        .astype(str)
        .str.count("false")
        .mask(withdrew)
        .fillna(0)
        .astype(int),
    )
    optional = {
        "member": experiment.by_team,
        "group": experiment.has_groups,
        "catch_missed": experiment.session.catch,
    }
    described = described[[*PARTICIPANT_COLUMNS, *filter(optional.get, optional)]]
    replies = people["closing_answers"][~withdrew].dropna()
    replied = pd.DataFrame(list(map(_replies, replies)), replies.index)
    # A question that has left the settings keeps its column.
    return described.join(replied.reindex(columns=list(dict.fromkeys([*questions, *replied]))))


def _replies(stored: str) -> dict[str, str]:
    """A damaged record is exported as it stands, in a column of its own."""
    try:
        replies = _REPLIES.validate_json(stored)
    except ValidationError:
        return {UNREADABLE: stored}
    return {UNREADABLE: stored} if replies.keys() & PARTICIPANT_COLUMNS else replies


def _question_names(study: Study) -> list[str]:
    return [question.name for question in study.settings.questions]


def _iso(seconds: pd.Series) -> pd.Series:
    sane = seconds.where(seconds.between(0, LAST_SECOND))
    return pd.to_datetime(sane, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
