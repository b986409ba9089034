"""Aligns votes, scores and gold by the names of their items and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Ints, Scores, Votes
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.layouts import plain_gold, plain_scores, plain_votes
from covote.aggregation.reading.names import Names, class_key, positions, union
from covote.aggregation.reading.scores import ScoreRows, score_rows
from covote.aggregation.reading.table import Table
from covote.aggregation.reading.votes import VoteRows, vote_rows
from covote.core.errors import InputError, counted, some


@dataclass(frozen=True)
class _GoldRows:
    table: Table
    item: Names
    label: Names
    notes: list[str]


def gather(
    votes: Table,
    scores: Sequence[Table] = (),
    gold: Sequence[Table] = (),
    *,
    classes: Sequence[str] = (),
    items: Sequence[str] = (),
    logits: bool = False,
) -> Evidence:
    """Check and align the tables. `classes` and `items` add ones that no table may mention."""
    votes = plain_votes(votes)
    voted = vote_rows(votes)
    items = [*items, *votes.unvoted]
    if not len(voted.confidence) and not scores:
        raise InputError(" ".join([f"{votes.source} holds no votes.", *voted.notes[1:]]))
    graded = [_gold_rows(plain_gold(table)) for table in gold]
    # A class keeps its first spelling here: the study's, or else the commonest in the votes.
    spellings = [*classes, *_commonest_first(voted.label), *union([g.label for g in graded])]
    known = {class_key(label) for label in spellings}
    check_limit("classes", len(known), "Is the label column the right one?")
    scored = [score_rows(plain_scores(table), known, logits) for table in scores]
    spellings += [label for rows in scored for label in rows.classes]
    spelled = {class_key(label): label for label in reversed(spellings)}
    keys = positions(sorted(spelled))
    class_at = {label: keys[class_key(label)] for label in spellings}
    class_names = [spelled[key] for key in keys]
    check_limit("classes", len(keys), "Is every column of the scores a class?")
    if len(keys) < 2:
        raise InputError(f"{votes.source} has only the class {some(class_names)}. Two are needed.")

    seen = [voted.item, *(rows.item for rows in scored)]
    declared = Names(np.arange(len(items)), list(items))
    item_at = positions(union([*seen, declared, *(rows.item for rows in graded)]))
    for rows in scored:
        _require_shared_items(rows.table, rows.item, [voted.item, declared])
    for answers in graded:
        _require_shared_items(answers.table, answers.item, [*seen, declared])
    check_limit("probabilities (items × classes)", len(item_at) * len(keys))
    models = sum(len(rows.model.distinct) for rows in scored)
    check_limit("models", models, "Is the model column the right one?")
    check_limit("scores (items × classes × models)", len(item_at) * len(keys) * models)

    described: list[VoteRows | ScoreRows] = [voted, *scored]
    item_codes = [rows.item.coded(item_at) for rows in described]
    conditions = union([rows.condition for rows in described])
    images = union([rows.image for rows in described])
    condition, image, truth = np.full((3, len(item_at)), NONE, np.intp)
    for part, item in zip(described, item_codes, strict=True):
        _assign(condition, part, item, part.condition.coded(positions(conditions)), "condition")
        _assign(image, part, item, part.image.coded(positions(images)), "image")
    for answers in graded:
        _assign(truth, answers, answers.item.coded(item_at), answers.label.coded(class_at), "label")

    workers = union([voted.worker])
    notes = [note for part in (*described, *graded) for note in part.notes]
    if merged := sorted({label for label in spellings if label != class_names[class_at[label]]}):
        read_as = (f"{label!r} as {class_names[class_at[label]]!r}" for label in merged)
        notes.append(f"Read {some(read_as)}.")
    for rows in scored:
        notes += _absent_classes(rows, class_names, class_at, logits)
    notes += _unmatched_items(voted, scored, graded, seen=[*seen, declared])
    return Evidence(
        items=list(item_at),
        workers=workers,
        classes=class_names,
        conditions=conditions,
        votes=Votes(
            item_codes[0],
            voted.worker.coded(positions(workers)),
            voted.label.coded(class_at),
            voted.confidence,
        ),
        scores=_by_model(scored, item_codes[1:], class_at, len(keys), logits),
        gold=truth,
        condition=condition,
        image=np.where(image == NONE, len(images) + np.arange(len(image)), image),
        notes=notes,
    )


def _gold_rows(table: Table) -> _GoldRows:
    columns = table.require("item"), table.require("truth")
    item, label = (Names.of(table.cells[column]) for column in columns)
    keep = label.codes != NONE
    if len(blank := np.flatnonzero(keep & (item.codes == NONE))):
        raise InputError(f"{table.row(blank[0])}: the item is blank. Fill it in, or remove it.")
    notes = table.notes + table.left_out(np.flatnonzero(~keep), "row", "with no label")
    if columns != ("item", "label"):
        notes.insert(0, f"{table.source}: read {columns[0]} as item, {columns[1]} as true label.")
    return _GoldRows(
        Table(table.cells[keep], table.source), item.only(keep), label.only(keep), notes
    )


def _commonest_first(labels: Names) -> list[str]:
    times = np.bincount(labels.codes, minlength=len(labels.distinct))
    return [label for _, label in sorted(zip(-times, labels.distinct, strict=True))]


def _require_shared_items(table: Table, item: Names, others: list[Names]) -> None:
    theirs = [names.distinct for names in others if names.distinct]
    ours = set(item.distinct)
    if ours and theirs and all(ours.isdisjoint(names) for names in theirs):
        raise InputError(
            f"{table.row(0)}: no item here is among the votes. These look like {item.at(0)!r}, "
            f"and the votes' like {theirs[0][0]!r}. Give the items the same ids in both."
        )


def _unmatched_items(
    voted: VoteRows, scored: list[ScoreRows], graded: list[_GoldRows], seen: list[Names]
) -> list[str]:
    """Note items that one table has and another lacks, since a slip in an id looks like that."""
    gaps = []
    for rows in scored:
        ours, theirs = set(voted.item.distinct), set(rows.item.distinct)
        gaps.append((rows.table, ours - theirs, "no scores for {} with votes"))
        gaps.append((rows.table, theirs - ours, "scores for {} without votes"))
    for answers in graded:
        alone = set(answers.item.distinct).difference(*(names.distinct for names in seen))
        gaps.append((answers.table, alone, "{} with neither votes nor scores"))
    return [
        f"{table.source} has {gap.format(counted(len(items), 'item'))}, such as {min(items)!r}."
        for table, items, gap in gaps
        if items
    ]


def _assign(
    by_item: Ints, rows: VoteRows | ScoreRows | _GoldRows, item: Ints, values: Ints, what: str
) -> None:
    """Record something that an item has only one of; refuse a row that says otherwise."""
    given = np.flatnonzero(values != NONE)
    new = given[by_item[item[given]] == NONE][::-1]
    by_item[item[new]] = values[new]
    if len(clashes := given[by_item[item[given]] != values[given]]):
        first = given[(item[given] == item[clashes[0]]).argmax()]
        other = "another file" if first == clashes[0] else f"row {rows.table.cells.index[first]}"
        remedy = (
            "Keep only its true label."
            if what == "label"
            else f"Give each {what} its own item id, or remove that column."
        )
        raise InputError(
            f"{rows.table.row(clashes[0])}: the item {rows.item.at(clashes[0])!r} has a "
            f"different {what} in {other}. {remedy}"
        )


def _absent_classes(
    rows: ScoreRows, classes: list[str], class_at: dict[str, int], logits: bool
) -> list[str]:
    present = {class_at[label] for label in rows.classes}
    absent = [label for at, label in enumerate(classes) if at not in present]
    fault = f"{rows.table.source} has no column for {some(absent)}"
    if absent and logits:
        raise InputError(f"{fault}. Add it, or correct those labels.")
    return [f"{fault}, so it is taken to be neutral there. Is that a typo?"] if absent else []


def _by_model(
    scored: list[ScoreRows], items: list[Ints], class_at: dict[str, int], classes: int, logits: bool
) -> list[Scores]:
    files = Counter(model for rows in scored for model in rows.model.distinct)
    models: dict[str, Scores] = {}
    for rows, item in zip(scored, items, strict=True):
        if len(
            again := np.flatnonzero(pd.Index(item * len(files) + rows.model.codes).duplicated())
        ):
            raise InputError(
                f"{rows.table.row(again[0])}: {rows.model.at(again[0])} has already scored "
                f"{rows.item.at(again[0])!r}. Remove one row, or tell models apart in a column "
                "named 'model'."
            )
        columns = [class_at[label] for label in rows.classes]
        for code, model in enumerate(rows.model.distinct):
            own = np.flatnonzero(rows.model.codes == code)
            own = own[np.argsort(item[own])]
            values = np.empty((len(own), classes))
            values[:, columns] = rows.values[own]
            if not logits:
                absent = np.setdiff1d(np.arange(classes), columns)
                if len(absent):
                    values[:, absent] = rows.values[own].mean(axis=1, keepdims=True)
                values /= values.sum(axis=1, keepdims=True)
            names = [model] if files[model] == 1 else [f"{rows.table.stem}:{model}"]
            name = next(
                (n for n in (*names, f"{rows.table.source}:{model}") if n not in models), ""
            )
            if not name:
                raise InputError(f"{rows.table.source} is given twice. Give it once.")
            models[name] = Scores(name, item[own], values)
    return [models[name] for name in sorted(models)]
