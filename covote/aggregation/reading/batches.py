"""A crowd platform's batch, as from MTurk or Toloka: a row may pair several inputs with answers."""

import json
import re
from dataclasses import replace

import pandas as pd

from covote.aggregation.reading.contents import are_pictures
from covote.aggregation.reading.headers import known_headers
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.tables import column_key

INPUT, ANSWER = "Input.", "Answer."
UNANSWERED = "{}"  # What MTurk writes for an empty text box.
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")


def is_batch(table: Table) -> bool:
    """Say whether the votes are in `Answer.*` columns, and no flag points elsewhere."""
    answers = [name for name in table.cells.columns if _prefixed(name).startswith(ANSWER)]
    chosen = table.named.get("label")
    if chosen and chosen in table.cells and chosen not in answers:
        return False
    return bool(answers)


def batch_votes(table: Table) -> Table:
    """Return a row for each answer."""
    typed = {_prefixed(name): name for name in table.cells.columns}
    named = {role: _prefixed(name) for role, name in table.named.items()}
    table = _unpacked(replace(table, cells=table.cells.rename(columns=_prefixed), named=named))
    worker, pairs, cells = table.require("worker"), _pairs(table), table.cells
    parts = []
    for item, label in pairs:
        part = {"item": cells[item], "worker": cells[worker], "label": cells[label]}
        for role, side in (("confidence", ANSWER), ("condition", INPUT)):
            if column := _beside(table, role, side, item, lone=len(pairs) == 1):
                part[role] = cells[column]
        parts.append(pd.DataFrame({role: _text(column) for role, column in part.items()}))
    votes = pd.concat(parts).sort_index(kind="stable")
    if len(pairs) > 1:  # The last HIT of a batch is often not full.
        votes = votes[(votes["item"] != "").to_numpy()]
    paired = (" with ".join(typed.get(name, name) for name in pair) for pair in pairs)
    return table.recast(votes, f"read as a batch by {worker}, pairing {some(paired, 3)}")


def _prefixed(name: object) -> str:
    """Return `ANSWER.pet` and Toloka's `OUTPUT:pet` as `Answer.pet`."""
    answer = re.sub(r"(?i)^(answer\.|output:)", ANSWER, str(name))
    return re.sub(r"(?i)^input[.:]", INPUT, answer)


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string").fillna("").str.strip()
    if column.dtype.kind == "f":  # pandas reads whole numbers beside a blank as floats.
        text = text.str.removesuffix(".0")
    return text.mask(text == UNANSWERED, "")


def _unpacked(table: Table) -> Table:
    """Give each field a column, where a form has put them all into one cell as JSON."""
    packed = ANSWER + "taskAnswers"
    if packed not in table.cells:
        return table
    forms = []
    for row, text in enumerate(_text(table.cells[packed])):
        try:
            (form,) = json.loads(text or "[{}]")
            forms.append(dict(form))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{table.row(row)}: {packed} is not a form's answers. Download the batch again."
            ) from error
    fields = pd.json_normalize(forms).add_prefix(ANSWER).set_axis(table.cells.index)
    rest = table.cells.drop(columns=[packed, *fields], errors="ignore")
    return replace(table, cells=pd.concat([rest, fields], axis=1))


def _pairs(table: Table) -> list[tuple[str, str]]:
    """Return the (item, label) columns."""
    names = [str(name) for name in table.cells.columns]
    inputs = [name for name in names if name.startswith(INPUT)]
    # A hidden field that only hands an input back is no answer.
    echoed = [_text(table.cells[name]) for name in inputs]
    answers = [
        name
        for name in names
        if name.startswith(ANSWER) and not any(map(_text(table.cells[name]).equals, echoed))
    ]
    items, labels = table.matching("item", INPUT), table.matching("label", ANSWER)
    inputs, answers = items or inputs, labels or answers
    twins = [
        (item, label)
        for item in inputs
        for label in answers
        if label.removeprefix(ANSWER).removesuffix(".label") == item.removeprefix(INPUT)
    ]
    if twins and _tell_hits_apart(table, [item for item, _ in twins], inputs):
        return twins
    items = items or _likeliest(inputs, "item") or _telling_picture(table, inputs)
    labels = labels or _likeliest(answers, "label")
    if len(items) == len(labels) == 1:
        return [(items[0], labels[0])]
    item_at, label_at = ({_split(name)[1]: name for name in side} for side in (items, labels))
    if items and len(items) == len(item_at) == len(labels) and item_at.keys() == label_at.keys():
        return [(item, label_at[number]) for number, item in item_at.items()]
    remedy = (
        "Name them with --item-column and --label-column; a * stands for the number in a HIT of "
        "several items, as in --item-column 'Input.image_*'."
        if table.flags
        else "Keep only the columns of items and labels."
    )
    raise InputError(
        f"{table.source} is a batch, but it is not clear which of its inputs "
        f"({some(inputs, 8) or 'none'}) go with which answers ({some(answers, 8) or 'none'}). "
        + remedy
    )


def _tell_hits_apart(table: Table, items: list[str], inputs: list[str]) -> bool:
    """An input that shares an answer's name may be the expected answer, and not the item."""
    return len(table.cells.drop_duplicates(items)) == len(table.cells.drop_duplicates(inputs))


def _telling_picture(table: Table, inputs: list[str]) -> list[str]:
    """Of several inputs, the one picture is the item if the others add nothing to it."""
    shown = [name for name in inputs if are_pictures(_text(table.cells[name]).head(50).tolist())]
    return shown if len(shown) == 1 and _tell_hits_apart(table, shown, inputs) else []


def _split(name: str) -> tuple[str, int | None]:
    """Return `Input.image_2` as ("image", 2)."""
    bare = name.partition(".")[2]
    if numbered := _NUMBERED.fullmatch(bare):
        return column_key(numbered[1] + numbered[3]), int(numbered[2])
    return column_key(bare), None


def _likeliest(columns: list[str], role: str) -> list[str]:
    """Return the one column, or the one numbered run of columns, that can play the role."""
    stems = {_split(name)[0] for name in columns}
    if len(stems) > 1 and role == "label":
        usual = {"result", *map(column_key, known_headers(role))}
        stems = {stem for stem in stems if stem.rpartition(".")[2] in usual}
    elif len(stems) > 1:
        # Any other input, such as a question, may be part of what makes an item.
        stems -= {"condition", *map(column_key, known_headers("truth"))}
    return [name for name in columns if _split(name)[0] in stems] if len(stems) == 1 else []


def _beside(table: Table, role: str, side: str, item: str, lone: bool) -> str | None:
    """Return the column of confidence or condition that belongs to an item's column."""
    columns = table.matching(role, side) or [
        name
        for name in map(str, table.cells.columns)
        if name.startswith(side) and _split(name)[0] in known_headers(role)
    ]
    own = [name for name in columns if lone or _split(name)[1] in (_split(item)[1], None)]
    return own[0] if len(own) == 1 else None
