"""Turns users' tables into `Evidence`, saying what was read and refusing what is wrong."""

from covote.aggregation.reading.files import read_gold, read_scores, read_votes
from covote.aggregation.reading.frames import no_votes
from covote.aggregation.reading.gather import gather
from covote.aggregation.reading.options import ReadingOptions, Scale
from covote.aggregation.reading.table import Table

__all__ = [
    "ReadingOptions",
    "Scale",
    "Table",
    "gather",
    "no_votes",
    "read_gold",
    "read_scores",
    "read_votes",
]
