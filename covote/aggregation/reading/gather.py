"""Aligns votes, scores and gold by the names of their items and classes."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints, Scores, Votes
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.answer_keys import refuse_flawless_worker
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.experiments import own_gold, truth_column, with_trials
from covote.aggregation.reading.exports import exported_classes, is_export
from covote.aggregation.reading.gold import GoldRows, classes_of_gold_alone, gold_labels, gold_rows
from covote.aggregation.reading.layouts import plain_gold, plain_scores, plain_votes
from covote.aggregation.reading.names import Names, align, as_name, positions, repeated, union
from covote.aggregation.reading.options import Scale
from covote.aggregation.reading.score_columns import possible_classes
from covote.aggregation.reading.score_values import ScoreRows
from covote.aggregation.reading.scores import score_rows
from covote.aggregation.reading.table import Table
from covote.aggregation.reading.votes import VoteRows, vote_rows
from covote.core.errors import InputError, counted, some
from covote.core.no_answers import ABSTENTIONS
from covote.core.shell import quoted
from covote.core.spelling import class_key

MIN_VOTES_TO_SHOW_A_CLASS = 20  # With so many votes a class, one that nobody chose is suspect.

Rows = VoteRows | ScoreRows | GoldRows


def gather(
    votes: Table,
    scores: Sequence[Table] = (),
    gold: Sequence[Table] = (),
    *,
    classes: Sequence[str] = (),
    items: Sequence[str] = (),
    abstentions: Sequence[str] = (),
    scale: Scale = "auto",
    logits: bool = False,
    needs_votes: bool = True,
    every_trial: bool = False,
) -> Evidence:
    """Check and align the tables.

    Args:
        classes: Classes that are beyond doubt, whether or not any table has them.
        items: Items that no table may mention.
        abstentions: Labels that are no answer, though their items stay.
        scale: What scores are that do not sum to 1. Logits go through a softmax.
        logits: The scores are logits, and the evidence keeps them so.
        every_trial: Keep the votes that may not be pooled, and give the evidence its `trials`.
    """
    if scale not in ("auto", "logits", "weights"):
        raise InputError(f"scale is 'auto', 'logits' or 'weights', not {scale!r}.")
    no_answers = {class_key(word) for word in _listed(abstentions)}
    classes = [name for name in _listed(classes) if class_key(name) not in no_answers]
    scores, gold = list(map(plain_scores, scores)), list(map(plain_gold, gold))

    vouched = Vocabulary(classes)
    vouched.add(name for table in scores for name in possible_classes(table.cells.columns))
    vouched.add(name for table in gold for name in gold_labels(table))
    if is_export(votes):
        no_answers |= {class_key(word) for word in ABSTENTIONS if word not in vouched}
        vouched.add(exported_classes(votes))
    voted = vote_rows(plain_votes(votes), no_answers, vouched, every_trial)
    if every_trial:
        gold = gold or own_gold(voted)
    if needs_votes and not len(voted.confidence) and not scores:
        raise InputError(" ".join([f"{votes.source} holds no votes.", *voted.table.notes[1:]]))
    items = [*items, *voted.table.unvoted]
    asked = cache(lambda: {*items, *voted.item.distinct})

    # A class keeps its first spelling: the study's, or else the commonest in the votes.
    known, offered = Vocabulary(classes), Vocabulary(classes)
    known.add(_commonest_first(voted.label))
    offered.add(voted.label.distinct)
    graded = [gold_rows(table, no_answers, asked, offered) for table in gold]
    _refuse_votes_as_gold(voted, graded)
    known.add(union([rows.label for rows in graded]))
    check_limit("classes", len(known), "Is the label column the right one?")
    scale = "logits" if logits else scale
    scored = [score_rows(table, known, asked, no_answers, scale) for table in scores]
    parts: list[Rows] = [voted, *scored, *graded]
    notes = [note for rows in parts for note in rows.table.notes]
    notes += [] if gold else _unused_truth(voted)
    for rows in scored:
        notes += _absent_classes(rows, offered, known, logits)
    for rows in scored:
        known.add(rows.classes)
        offered.add(rows.classes)
    check_limit("classes", len(known), "Is every column of the scores a class?")
    is_complete = any(not rows.are_labels for rows in scored)
    is_complete |= len(voted.confidence) >= MIN_VOTES_TO_SHOW_A_CLASS * len(offered) > 0
    for answers in graded:
        notes += classes_of_gold_alone(answers, offered, is_complete)
    if len(known) < 2:
        raise InputError(f"{votes.source} has only the class {some(known.names)}. Two are needed.")
    if respelled := known.respelled():
        notes.append(f"Read {some(f'{typed!r} as {name!r}' for typed, name in respelled.items())}.")
    evidence = _aligned(voted, scored, graded, items, known, notes, logits)
    if voted.table.has_guessed_workers:
        refuse_flawless_worker(voted.table, evidence)
    return with_trials(evidence, voted, no_answers) if every_trial else evidence


def _listed(names: Sequence[str]) -> list[str]:
    """A library's user may give one word, or numbers."""
    return [as_name(name) for name in ([names] if isinstance(names, str) else names)]


def _commonest_first(labels: Names) -> list[str]:
    return [label for _, label in sorted(zip(-labels.sizes(), labels.distinct, strict=True))]


def _refuse_votes_as_gold(voted: VoteRows, graded: list[GoldRows]) -> None:
    """One file may hold both, but not in one column, or every worker would seem flawless."""
    for answers in graded:
        table, column = answers.table, answers.column
        is_same = (table.source, column) == (voted.table.source, voted.columns["label"])
        if is_same and not voted.table.is_recast:
            raise InputError(
                f"{table.source}: the column {column!r} holds the votes, so it cannot be the gold "
                f"as well. {table.remedy('truth')}"
            )


def _unused_truth(voted: VoteRows) -> list[str]:
    """Gold fixes labels, so it is never taken unasked: the user may mean to check against it."""
    table, column = voted.table, truth_column(voted)
    if column is None or not Names.of(table.cells[column]).distinct:
        return []
    if not table.flags:
        remedy = "Give it as gold to use it."
    elif is_export(table):
        remedy = "For the study's own result, add the export's gold.csv with --gold, and any of "
        remedy += "the study's scores and embeddings."
    else:
        remedy = f"Add --gold {quoted(table.source)} to use it."
    return [f"{table.source}: the column {column} is not used as gold. {remedy}"]


def _absent_classes(
    rows: ScoreRows, offered: Vocabulary, known: Vocabulary, logits: bool
) -> list[str]:
    """A model may lack a class. If it also has one of its own, the two name them differently."""
    table, own = rows.table, set(map(known.key, rows.classes))
    if logits and not rows.are_logits:
        raise InputError(f"{table.source} holds no logits, but probabilities. Read it as such.")
    absent = [name for name in offered.names if known.key(name) not in own]
    unchosen = [name for name in rows.classes if name not in known]
    if absent and unchosen:
        raise InputError(
            f"{table.source} lacks the class {some(absent)}, and has {some(unchosen)}, which "
            "nobody chose. Give the classes the same names and numbers in both, or add "
            f"{table.as_class(*unchosen[:10])} if these are all different classes."
        )
    fault = f"{table.source} has no column for {some(absent)}"
    if logits and (lacking := [name for name in known.names if known.key(name) not in own]):
        raise InputError(
            f"{table.source} has no column for {some(lacking)}. Add it, or correct those labels."
        )
    neutral = absent and not rows.are_labels
    return [f"{fault}, so it is taken to be neutral there. Is that a typo?"] if neutral else []


def _aligned(
    voted: VoteRows,
    scored: list[ScoreRows],
    graded: list[GoldRows],
    items: list[str],
    classes: Vocabulary,
    notes: list[str],
    logits: bool,
) -> Evidence:
    declared = Names(np.arange(len(items)), items).merged()
    parts: list[Rows] = [voted, *scored, *graded]
    item_names, (listed, *places) = align([declared, *(part.item for part in parts)])
    unmatched = _unmatched_items(parts, places, listed, item_names)
    item_codes = [part.item.by_row(at) for part, at in zip(parts, places, strict=True)]
    check_limit("probabilities (items × classes)", len(item_names) * len(classes))
    models = sum(len(rows.model.distinct) for rows in scored)
    check_limit("models", models, "Is the model column the right one?")
    check_limit("scores (items × classes × models)", len(item_names) * len(classes) * models)

    described: list[VoteRows | ScoreRows] = [voted, *scored]
    conditions = union([rows.condition for rows in described])
    images = union([rows.image for rows in described])
    class_at, workers = classes.positions(), union([voted.worker])
    condition, image, truth = np.full((3, len(item_names)), NONE, np.intp)
    for part, item in zip(described, item_codes, strict=False):
        _assign(condition, part, item, part.condition.coded(positions(conditions)), "condition")
        _assign(image, part, item, part.image.coded(positions(images)), "image")
    chosen = np.zeros(len(item_names), bool)
    for answers, item in zip(graded, item_codes[len(described) :], strict=True):
        _assign(truth, answers, item, answers.label.coded(class_at), "label")
        chosen[item[answers.chosen]] = True
    return Evidence(
        items=item_names,
        workers=workers,
        classes=classes.names,
        conditions=conditions,
        votes=Votes(
            item_codes[0],
            voted.worker.coded(positions(workers)),
            voted.label.coded(class_at),
            voted.confidence,
        ),
        scores=_by_model(scored, item_codes[1 : len(described)], class_at, len(classes), logits),
        gold=truth,
        condition=condition,
        image=np.where(image == NONE, len(images) + np.arange(len(image)), image),
        notes=notes + unmatched,
        adaptive=voted.is_adaptive,
        chosen=chosen if chosen.any() else None,
    )


def _unmatched_items(
    parts: list[Rows],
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
            gaps["scores for {} without votes"] = own & ~voted & voted.any()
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


def _assign(by_item: Ints, rows: Rows, item: Ints, values: Ints, what: str) -> None:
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
                _make_probabilities(values, columns, rows)
            names = [model] if files[model] == 1 else [f"{rows.table.stem}:{model}"]
            name = next(
                (n for n in (*names, f"{rows.table.source}:{model}") if n not in models), ""
            )
            if not name:
                raise InputError(f"{rows.table.source} is given twice. Give it once.")
            models[name] = Scores(name, item[own], values)
    return [models[name] for name in sorted(models)]


def _make_probabilities(values: Floats, columns: list[int], rows: ScoreRows) -> None:
    if rows.are_logits:
        given = values[:, columns]
        values[:, columns] = np.exp(given - given.max(axis=1, keepdims=True))
    absent = np.setdiff1d(np.arange(values.shape[1]), columns)
    if len(absent) and not rows.are_labels:
        values[:, absent] = values.sum(axis=1, keepdims=True) / len(columns)
    values /= values.sum(axis=1, keepdims=True)
