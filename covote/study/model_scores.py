"""Reads a study's score files, and matches them to its items and classes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Ints, Scores
from covote.aggregation.reading import ReadingOptions, Table, gather, no_votes, read_scores
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.study.files.origins import DIGEST, read_origins


def study_scores(path: Path, items: list[str], classes: list[str]) -> list[Scores]:
    """Read a file of a study's `scores/` as `aggregate` does, coded by these items and classes."""
    table = read_own_scores(path.parent.parent, path, ReadingOptions())
    read = gather(no_votes(), [table], classes=classes, items=items)
    ids, columns = codes_among(read.items, items), codes_among(classes, read.classes)
    found = []
    for scores in read.scores:
        ours = np.flatnonzero(ids[scores.item] != NONE)
        ours = ours[np.argsort(ids[scores.item[ours]])]
        values = scores.values[np.ix_(ours, columns)] + 1e-300  # All may lie on other classes.
        if len(ours):
            values /= values.sum(axis=1, keepdims=True)
            found.append(Scores(scores.model, ids[scores.item[ours]], values))
    return found


def read_own_scores(folder: Path, path: Path, reading: ReadingOptions) -> Table:
    """Scores that were made from a folder of pictures are matched to items by content."""
    table = read_scores(path, reading)
    if DIGEST not in table.cells:
        return table
    cells, foreign = read_origins(folder).own_scores(table.cells)
    if not foreign:
        return replace(table, cells=cells)
    pictures = f"{counted(len(foreign), 'picture')} that the study lacks: {some(foreign, 3)}"
    if cells.empty:
        raise InputError(
            f"{path} has only scores for {pictures}. Their content differs, whatever they are "
            f"called. Score the study itself: `covote score {quoted(folder)}`."
        )
    return replace(table, cells=cells, notes=[*table.notes, f"{path}: left out {pictures}."])


def codes_among(names: Sequence[str], among: Sequence[str]) -> Ints:
    """Ids are compared as the aggregator spells them, with accents composed."""
    spelled = pd.Index(among, dtype=str).str.normalize("NFC")
    return spelled.get_indexer(pd.Index(names, dtype=str).str.normalize("NFC"))
