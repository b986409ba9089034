"""Recognises other tools' layouts, and brings them into Covote's own."""

from covote.aggregation.reading import batches, exports, imagenet16h, label_studio, surveys
from covote.aggregation.reading.filters import accepted_rows, wanted_rows
from covote.aggregation.reading.grids import grid_votes
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError


def plain_votes(table: Table) -> Table:
    """Return a table with a row for each vote, less the rows that are unwanted or rejected."""
    if exports.is_export(table):
        return wanted_rows(exports.own_votes(table))
    if label_studio.holds_tasks(table):
        table = label_studio.annotation_rows(table)
    elif surveys.is_survey(table):
        table = surveys.survey_rows(table)
    is_batch = batches.is_batch(table) and not table.layout
    table = accepted_rows(wanted_rows(table), is_batch)
    if table.cells.empty and table.notes:
        raise InputError(" ".join([f"{table.source} holds no votes.", *table.notes]))
    if is_batch:
        return batches.batch_votes(table)
    if (votes := grid_votes(table)) is not None:
        return votes
    return imagenet16h.own_votes(table) if imagenet16h.is_imagenet16h(table) else table


def plain_scores(table: Table) -> Table:
    return imagenet16h.own_scores(table) if imagenet16h.is_imagenet16h(table) else table


def plain_gold(table: Table) -> Table:
    return imagenet16h.own_gold(table) if imagenet16h.is_imagenet16h(table) else table
