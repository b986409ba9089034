"""`datapackage.json`: a Frictionless Tabular Data Package that describes every exported column."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from covote.core.tables.formulas import as_text
from covote.study.settings import Settings

Column = tuple[str, str]  # Its type in a Table Schema, and its meaning.

_SHARED: dict[str, Column] = {
    "item": ("string", "What was shown: an image under one condition."),
    "image": ("string", "The source picture of the item."),
    "condition": ("string", "The condition of the item, such as a level of noise."),
    "worker": ("string", "The participant's pseudonym."),
    "group": ("string", "The group that the participant was assigned to."),
    "simulated": ("integer", "1 if no real person took part, and otherwise 0."),
}
_RATING = "low, medium or high, or 0 to 100 from a slider. Blank if none was asked for."
_VOTES: dict[str, Column] = {
    "label": (
        "string",
        "The first answer. `can't tell` and `none of these` are abstentions, where they were "
        "offered. Blank after a missed deadline.",
    ),
    "confidence": ("string", f"Confidence in the first answer: {_RATING}"),
    "trial": ("integer", "The trial's place in the participant's order, from 1."),
    "choice_ms": ("number", "Milliseconds from the picture's onset to the last choice of label."),
    "rating_ms": ("number", "Milliseconds from the picture's onset to the rating."),
    "away_ms": ("number", "Milliseconds of the trial for which the page was hidden."),
    "answered_at": ("datetime", "When the server stored the answer, in UTC."),
    "counted": ("integer", "1 if the vote belongs in an analysis, and otherwise 0."),
    "reason": ("string", "Why it does not count: unfinished, excluded, surplus or timeout."),
    "seen_before": ("string", "Whether the picture had been shown before: no, maybe or yes."),
    "asked": (
        "string",
        "Why an adaptive study dealt the item: priority, audit, gold, random or balanced.",
    ),
    "proposal": ("string", "The class that the participant was asked to judge."),
    "truth": ("string", "The right answer. Blank where it is not known."),
    "correct": ("integer", "1 if label equals truth, and 0 if not. Blank if either is."),
    "size_px": ("integer", "The picture's longer side on the screen, in CSS pixels."),
    "device": ("string", "desktop, tablet or phone."),
    "viewing": (
        "string",
        "The planned exposure, mask, deadline, size and feedback. Blank for free viewing. Votes "
        "may be pooled only where it is the same.",
    ),
    "advice_when": (
        "string",
        "before: label was given after seeing the advice. after: the advice came between label "
        "and final_label. Blank without advice.",
    ),
    "advisor": ("string", "The model that gave the advice."),
    "advice": ("string", "The advisor's most probable class."),
    "advice_probability": ("number", "The advisor's probability for that class, from 0 to 1."),
    "probability_shown": ("integer", "1 if the participant saw that probability, and 0 if not."),
    "final_label": ("string", "The second answer, after the advice."),
    "final_confidence": ("string", f"Confidence in the second answer: {_RATING}"),
    "final_ms": ("integer", "Milliseconds from the advice to the second answer."),
    "exposure_ms": ("number", "How long a timed picture was shown, as measured, in milliseconds."),
    "exposure_frames": ("integer", "For how many frames of the screen it was shown."),
    "frame_ms": ("number", "The length of one of those frames, in milliseconds."),
}
_PARTICIPANTS: dict[str, Column] = {
    "stage": (
        "string",
        "How far they got: arrived, declined, consented, failed (the check), working, finished "
        "or withdrawn.",
    ),
    "counted": ("integer", "1 if their votes belong in an analysis, and otherwise 0."),
    "reason": ("string", "Why they do not count: unfinished, excluded, surplus or withdrawn."),
    "excluded_for": ("string", "The reason given for excluding them."),
    "check_attempts": ("integer", "Their attempts at the comprehension check."),
    "answers": ("integer", "How many trials they answered. 0 after a withdrawal."),
    "gold_accuracy": (
        "number",
        "The share of right first answers, where the truth is known. An abstention or a missed "
        "deadline counts as wrong.",
    ),
    "median_rating_ms": ("number", "The median of their rating_ms."),
    "minutes": ("number", "Minutes from their consent to their last answer."),
    "arrived_at": ("datetime", "When they first opened the study or joined the team, in UTC."),
    "finished_at": ("datetime", "When their last answer was stored, in UTC."),
    "member": ("string", "Their name in the team."),
    "catch_missed": ("integer", "How many catch trials they got wrong."),
    "unreadable_replies": ("string", "Closing replies that were damaged, as they are stored."),
}
_GOLD: dict[str, Column] = {
    "label": ("string", "The right answer."),
    "chosen": ("string", "1 if the item was picked for checking. Otherwise it was a random one."),
}
_ITEMS: dict[str, Column] = {
    "file": ("string", "The path of the source picture on the researcher's computer."),
    "left_out": ("string", "Why that picture is in no trial."),
}
# What each table holds, its own columns, and its key.
_TABLES: dict[str, tuple[str, dict[str, Column], list[str]]] = {
    "votes.csv": ("A row for each trial.", _VOTES, ["worker", "trial"]),
    "gold.csv": ("The known answers.", _GOLD, ["item"]),
    "participants.csv": ("A row for each person who arrived.", _PARTICIPANTS, ["worker"]),
    "items.csv": ("A row for each item, and each picture left out.", _ITEMS, []),
    "scores.csv": (
        "The models' probabilities, as they stood at the export.",
        {"model": ("string", "The model's name.")},
        ["item", "model"],
    ),
}
_ESCAPES = "Text that a spreadsheet would take for a formula has an apostrophe in front."


def datapackage(tables: Mapping[str, pd.DataFrame], settings: Settings, methods: str) -> Any:
    return {
        "profile": "tabular-data-package",
        "name": "covote-study",
        "title": settings.title,
        "description": f"{methods}\n\n{_ESCAPES}",
        "resources": [_resource(file, table, settings) for file, table in tables.items()],
    }


def _resource(file: str, table: pd.DataFrame, settings: Settings) -> dict[str, Any]:
    holds, _, key = _TABLES[file]
    fields = []
    for name, written in zip(table.columns, as_text(pd.Series(table.columns)), strict=True):
        kind, meaning = _column(file, name, settings)
        fields.append({"name": written, "type": kind, "description": meaning})
    schema: dict[str, Any] = {"fields": fields, "missingValues": [""]}
    if key:
        schema["primaryKey"] = key
    if file == "votes.csv":
        people = {"resource": "participants", "fields": ["worker"]}
        schema["foreignKeys"] = [{"fields": ["worker"], "reference": people}]
    return {
        "profile": "tabular-data-resource",
        "name": file.removesuffix(".csv"),
        "path": file,
        "description": holds,
        "format": "csv",
        "mediatype": "text/csv",
        "encoding": "utf-8",
        "schema": schema,
    }


def _column(file: str, name: str, settings: Settings) -> Column:
    """Classes and closing questions have columns under the researcher's own names."""
    known = _SHARED | _TABLES[file][1]
    if file == "scores.csv" and name not in ("item", "model"):
        return "number", f"The probability of the class {name}."
    if file == "participants.csv":
        asked = {question.name: question.text for question in settings.questions}
        if name in asked:
            return "string", f"Their reply to: {asked[name]}"
        return known.get(name, ("string", "Their reply to a question that is no longer asked."))
    return known[name]
