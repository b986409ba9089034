"""Takes the library's arguments as tables, and refuses those that nothing aligns."""

from collections.abc import Mapping

import pandas as pd
from pandas.api.types import is_integer_dtype

from covote.aggregation.reading.table import Table
from covote.core.errors import InputError


def vote_table(votes: pd.DataFrame) -> Table:
    return _table(votes, "votes", "the columns item, worker and label")


def no_votes() -> Table:
    return vote_table(pd.DataFrame(columns=["item", "worker", "label"], dtype=str))


def score_tables(scores: pd.DataFrame | Mapping[str, pd.DataFrame] | None) -> list[Table]:
    if scores is None:
        return []
    needed = "an item column and a column for each class"
    if not isinstance(scores, Mapping):
        return [_table(scores, "scores", needed)]
    return [_table(frame, str(model), needed) for model, frame in scores.items()]


def gold_table(gold: pd.DataFrame | pd.Series | None) -> list[Table]:
    if gold is None:
        return []
    if isinstance(gold, pd.Series):
        gold = pd.DataFrame({"item": gold.index, "label": gold.array})
    return [_table(gold, "gold", "the columns item and label")]


def embedding_table(embeddings: pd.DataFrame) -> Table:
    return _table(embeddings, "embeddings", "an item column and a column for each feature")


def restore_integers(votes: Table, items: pd.DataFrame, probas: pd.DataFrame) -> None:
    """Give results' ids and labels back as integers, where the votes held integers."""
    items.index = probas.index = as_given(votes, "item", items.index)
    places = probas.columns.get_indexer(pd.Index(items["label"]))
    probas.columns = as_given(votes, "label", probas.columns)
    items["label"] = probas.columns.take(places)


def as_given(votes: Table, role: str, names: pd.Index) -> pd.Index:
    """Return integers if the votes had them, unless another table has added some other name."""
    named = [name for group in votes.candidates(role)[:1] for name in group]
    if not named or not all(is_integer_dtype(votes.cells[name]) for name in named):
        return names
    return names.astype(int) if names.str.fullmatch(r"0|-?[1-9]\d{0,17}").all() else names


def _table(frame: object, source: str, needed: str) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"{source} is a {type(frame).__name__}, which does not say what item or class each "
            f"value belongs to. Give a DataFrame with {needed}."
        )
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{source} has the column {twice!r} twice. Remove or rename one.")
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    elif not isinstance(frame.index, pd.RangeIndex | pd.MultiIndex):
        # Where a row is a vote, an unnamed index only numbers the rows.
        table = Table(frame, source)
        if not table.candidates("item") and not table.candidates("worker"):
            frame = frame.rename_axis("item").reset_index()
    if frame.columns.empty:
        raise InputError(f"{source} has no columns. Give a DataFrame with {needed}.")
    return Table(frame, source)
