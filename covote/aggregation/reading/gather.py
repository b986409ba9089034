"""Aligns votes, scores and gold by the names of their items and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Evidence, Ints, Scores, Votes
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.layouts import plain_gold, plain_scores, plain_votes
from covote.aggregation.reading.names import Names, align, positions, repeated, union
from covote.aggregation.reading.scores import ScoreRows, score_rows
from covote.aggregation.reading.table import Table
from covote.aggregation.reading.votes import VoteRows, vote_rows, yes_or_no
from covote.core.errors import InputError, counted, some
from covote.core.spelling import class_key


@dataclass(frozen=True)
class _GoldRows:
    table: Table
    item: Names
    label: Names
    chosen: NDArray[np.bool_]
    notes: list[str]


def gather(
    votes: Table,
    scores: Sequence[Table] = (),
    gold: Sequence[Table] = (),
    *,
    classes: Sequence[str] = (),
    items: Sequence[str] = (),
    abstentions: Sequence[str] = (),
    logits: bool = False,
    needs_votes: bool = True,
) -> Evidence:
    """Check and align the tables. `classes` and `items` add ones that no table may mention.

    A vote for one of the `abstentions` is no answer, though its item stays.
    """
    votes = plain_votes(votes)
    voted = vote_rows(votes, abstentions)
    items = [*items, *votes.unvoted, *voted.unanswered]
    if needs_votes and not len(voted.confidence) and not scores:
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

    declared = Names(np.arange(len(items)), list(items))
    parts: list[VoteRows | ScoreRows | _GoldRows] = [voted, *scored, *graded]
    item_names, (listed, *places) = align([declared, *(part.item for part in parts)])
    unmatched = _unmatched_items(parts, places, listed, item_names)
    item_codes = [part.item.by_row(at) for part, at in zip(parts, places, strict=True)]
    check_limit("probabilities (items × classes)", len(item_names) * len(keys))
    models = sum(len(rows.model.distinct) for rows in scored)
    check_limit("models", models, "Is the model column the right one?")
    check_limit("scores (items × classes × models)", len(item_names) * len(keys) * models)

    described: list[VoteRows | ScoreRows] = [voted, *scored]
    conditions = union([rows.condition for rows in described])
    images = union([rows.image for rows in described])
    condition, image, truth = np.full((3, len(item_names)), NONE, np.intp)
    for part, item in zip(described, item_codes, strict=False):
        _assign(condition, part, item, part.condition.coded(positions(conditions)), "condition")
        _assign(image, part, item, part.image.coded(positions(images)), "image")
    chosen = np.zeros(len(item_names), bool)
    for answers, item in zip(graded, item_codes[len(described) :], strict=True):
        _assign(truth, answers, item, answers.label.coded(class_at), "label")
        chosen[item[answers.chosen]] = True

    workers = union([voted.worker])
    notes = [note for part in (*described, *graded) for note in part.notes]
    if merged := sorted({label for label in spellings if label != class_names[class_at[label]]}):
        read_as = (f"{label!r} as {class_names[class_at[label]]!r}" for label in merged)
        notes.append(f"Read {some(read_as)}.")
    for rows in scored:
        notes += _absent_classes(rows, class_names, class_at, logits)
    offered = [*classes, *voted.label.distinct, *(name for s in scored for name in s.classes)]
    for answers in graded:
        notes += _classes_of_gold_alone(answers, offered)
    return Evidence(
        items=item_names,
        workers=workers,
        classes=class_names,
        conditions=conditions,
        votes=Votes(
            item_codes[0],
            voted.worker.coded(positions(workers)),
            voted.label.coded(class_at),
            voted.confidence,
        ),
        scores=_by_model(scored, item_codes[1 : len(described)], class_at, len(keys), logits),
        gold=truth,
        condition=condition,
        image=np.where(image == NONE, len(images) + np.arange(len(image)), image),
        notes=notes + unmatched,
        adaptive=voted.adaptive,
        chosen=chosen if chosen.any() else None,
    )


def _gold_rows(table: Table) -> _GoldRows:
    columns = table.require("item"), table.require("truth")
    item, label = (Names.of(table.cells[column]) for column in columns)
    table.refuse_damaged_cells(item, "item")
    table.refuse_damaged_cells(label, "label")
    keep = label.codes != NONE
    if len(blank := np.flatnonzero(keep & (item.codes == NONE))):
        raise InputError(f"{table.row(blank[0])}: the item is blank. Fill it in, or remove it.")
    notes = table.notes + table.left_out(np.flatnonzero(~keep), "row", "with no label")
    if columns != ("item", "label"):
        notes.insert(0, f"{table.source}: read {columns[0]} as item, {columns[1]} as true label.")
    kept = Table(table.cells[keep], table.source)
    marks = table.find("chosen")
    chosen = yes_or_no(kept, marks, blank=False) if marks else np.zeros(len(kept.cells), bool)
    return _GoldRows(kept, item.only(keep), label.only(keep), chosen, notes)


def _commonest_first(labels: Names) -> list[str]:
    times = np.bincount(labels.codes, minlength=len(labels.distinct))
    return [label for _, label in sorted(zip(-times, labels.distinct, strict=True))]


def _unmatched_items(
    parts: list[VoteRows | ScoreRows | _GoldRows],
    places: list[Ints],
    listed: Ints,
    names: list[str],
) -> list[str]:
    """Refuse a table that shares no item, and note partial gaps: a slip in an id looks like one."""
    voted = np.zeros(len(names), bool)
    voted[places[0]] = True
    asked = voted.copy()
    asked[listed] = True
    seen, notes = asked.copy(), []
    for part, place in zip(parts[1:], places[1:], strict=True):
        own = np.zeros(len(names), bool)
        own[place] = True
        if isinstance(part, ScoreRows):
            others = asked
            gaps = {"no scores for {} with votes": voted & ~own}
            gaps["scores for {} without votes"] = own & ~voted
            seen |= own
        else:
            others, gaps = seen, {"{} with neither votes nor scores": own & ~seen}
        if own.any() and others.any() and not (own & others).any():
            raise InputError(
                f"{part.table.row(0)}: no item here is among the votes. These look like "
                f"{part.item.at(0)!r}, and the votes' like {names[others.argmax()]!r}. "
                "Give the items the same ids in both."
            )
        notes += [
            f"{part.table.source} has {gap.format(counted(int(items.sum()), 'item'))}, "
            f"such as {names[items.argmax()]!r}."
            for gap, items in gaps.items()
            if items.any()
        ]
    return notes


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


def _classes_of_gold_alone(gold: _GoldRows, offered: list[str]) -> list[str]:
    """Refuse gold that spells all classes its own way, as with numbers for names."""
    keys = {class_key(label) for label in offered}
    alone = [label for label in gold.label.distinct if class_key(label) not in keys]
    if len(alone) == len(gold.label.distinct) > 1:
        raise InputError(
            f"{gold.table.row(0)}: no label here is among the votes or scores. These are "
            f"{some(alone)}, and theirs {some(sorted(keys))}. Give the classes the same names."
        )
    return [f"Only {gold.table.source} has {some(alone)}. Is that a typo?"] if alone else []


def _by_model(
    scored: list[ScoreRows], items: list[Ints], class_at: dict[str, int], classes: int, logits: bool
) -> list[Scores]:
    files = Counter(model for rows in scored for model in rows.model.distinct)
    models: dict[str, Scores] = {}
    for rows, item in zip(scored, items, strict=True):
        if len(again := repeated(item * len(files) + rows.model.codes)):
            raise InputError(
                f"{rows.table.row(again[0])}: {rows.model.at(again[0])} has already scored "
                f"{rows.item.at(again[0])!r}. Remove one row, or tell models apart in a column "
                "named 'model'."
            )
        columns = [class_at[label] for label in rows.classes]
        for code, model in enumerate(rows.model.distinct):
            own = np.flatnonzero(rows.model.codes == code)
            own = own[np.argsort(item[own])]
            values = np.zeros((classes, len(own))).T
            for column, given in zip(columns, rows.values, strict=True):
                values[:, column] = given[own]
            if not logits:
                absent = np.setdiff1d(np.arange(classes), columns)
                if len(absent):
                    values[:, absent] = values.sum(axis=1, keepdims=True) / len(columns)
                values /= values.sum(axis=1, keepdims=True)
            names = [model] if files[model] == 1 else [f"{rows.table.stem}:{model}"]
            name = next(
                (n for n in (*names, f"{rows.table.source}:{model}") if n not in models), ""
            )
            if not name:
                raise InputError(f"{rows.table.source} is given twice. Give it once.")
            models[name] = Scores(name, item[own], values)
    return [models[name] for name in sorted(models)]
