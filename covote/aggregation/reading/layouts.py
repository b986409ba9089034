"""Recognises other tools' layouts, and brings them into Covote's own."""

from covote.aggregation.reading import imagenet16h, mturk
from covote.aggregation.reading.table import Table
from covote.aggregation.reading.wide import wide_votes


def plain_votes(table: Table) -> Table:
    """Return a table with a row for each vote."""
    if mturk.is_batch(table) and not table.wide:
        return mturk.batch_votes(table)
    if (votes := wide_votes(table)) is not None:
        return votes
    return imagenet16h.own_votes(table) if imagenet16h.is_imagenet16h(table) else table


def plain_scores(table: Table) -> Table:
    return imagenet16h.own_scores(table) if imagenet16h.is_imagenet16h(table) else table


def plain_gold(table: Table) -> Table:
    return imagenet16h.own_gold(table) if imagenet16h.is_imagenet16h(table) else table
