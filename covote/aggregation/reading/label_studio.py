"""Label Studio's JSON export: a record for each task, with a list of its annotations."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from covote.aggregation.reading.contents import are_pictures
from covote.aggregation.reading.names import Names, as_name
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some

LISTS = ("annotations", "completions")  # The second is from before version 1.0.
DATA = "data."
WORKER = "completed_by"


def holds_tasks(table: Table) -> bool:
    column = next((name for name in LISTS if name in table.cells), None)
    return column is not None and any(f"{WORKER}" in str(cell) for cell in table.cells[column])


def annotation_rows(table: Table) -> Table:
    """Return a row for each annotation, with a column for each question and each task's field."""
    column = next(name for name in LISTS if name in table.cells)
    tasks = table.cells.drop(columns=column)
    if "data" in tasks:  # A frame still has it as dicts.
        tasks = tasks.join(pd.DataFrame(list(tasks.pop("data")), tasks.index).add_prefix(DATA))
    tasks = tasks[[name for name in tasks.columns if name == "id" or name.startswith(DATA)]]
    lists, rows, places = Names.of(table.cells[column]), list[dict[str, str]](), list[int]()
    for place in range(len(tasks)):
        try:
            annotations = json.loads(lists.at(place) or "[]")
            rows += map(_row, annotations)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{table.row(place)}: {column} is not a list of Label Studio's annotations. "
                "Export the project again as JSON."
            ) from error
        places += [place] * len(annotations)
    answers = pd.DataFrame(rows, tasks.index[places])
    questions = [name for name in answers.columns if name not in (WORKER, "was_cancelled")]
    named = {"item": _item(tasks), "worker": WORKER, **table.named}
    if "label" not in named:
        asked = [
            name for name in questions if name != replace(table, cells=answers).find("confidence")
        ]
        if len(asked) != 1:
            raise InputError(
                f"{table.source} has the questions {some(asked) or 'none'}, and one must be the "
                f"label. {table.remedy('label', asked)}"
            )
        named["label"] = asked[0]
    if named["item"] not in tasks and DATA + named["item"] in tasks:
        named["item"] = DATA + named["item"]
    listed = Names.of(tasks[replace(table, cells=tasks).column(named["item"], "for the item")])
    cells = tasks.iloc[places].assign(
        **{name: answers[name].to_numpy() for name in answers.columns}
    )
    return replace(table, cells=cells, named=named, unvoted=listed.distinct)


def _row(annotation: dict[str, Any]) -> dict[str, str]:
    who = annotation[WORKER]
    values: dict[str, list[object]] = {}
    for result in annotation.get("result") or []:
        if "from_name" in result:
            values.setdefault(result["from_name"], []).append(result["value"])
    return {
        WORKER: as_name(who.get("email") or who["id"] if isinstance(who, dict) else who or ""),
        "was_cancelled": str(bool(annotation.get("was_cancelled"))),
        **{question: json.dumps(value) for question, value in values.items()},
    }


def _item(tasks: pd.DataFrame) -> str:
    """A task goes by its picture or its only field, so that scores can name it; else by its id."""
    fields = [name for name in tasks.columns if name.startswith(DATA)]
    pictures = [name for name in fields if are_pictures(Names.of(tasks[name]).distinct)]
    shown = pictures or fields
    is_enough = len(shown) == 1 and (len(fields) == 1 or tasks[shown[0]].is_unique)
    return shown[0] if is_enough else "id"
