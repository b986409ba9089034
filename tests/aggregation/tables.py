"""Writes small tables to the working folder, and says what is read from them."""

from pathlib import Path

import pandas as pd

from covote.aggregation.reading import ReadingOptions
from covote.operations.inputs import read_inputs

ROLES = ("item", "worker", "label", "confidence", "condition", "truth", "group")
# Eight pictures, three people and two slips.
TRUTH = {f"pic{number}": "elm" if number % 2 else "oak" for number in range(1, 9)}
SLIPS = {("pic1", "cy"): "oak", ("pic4", "bo"): "elm"}
CLEAN = sorted(
    (item, worker, SLIPS.get((item, worker), label))
    for item, label in TRUTH.items()
    for worker in ("al", "bo", "cy")
)


def clean():
    return pd.DataFrame(CLEAN, columns=["item", "worker", "label"])


def saved(name, table):
    """A table is text, a frame, or a file that is there already."""
    if isinstance(table, Path):
        return table
    text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def read(votes, scores=None, gold=None, **options):
    """The options are columns by role, and the other fields of `ReadingOptions`."""
    columns = {role: options.pop(role) for role in ROLES if role in options}
    return read_inputs(
        saved("v.csv", votes),
        None if scores is None else [saved("s.csv", scores)],
        None if gold is None else saved("g.csv", gold),
        ReadingOptions(columns, **options),
    ).evidence


def triples(evidence):
    votes = evidence.votes
    return [
        (evidence.items[item], evidence.workers[worker], evidence.classes[label])
        for item, worker, label in zip(votes.item, votes.worker, votes.label, strict=True)
    ]
