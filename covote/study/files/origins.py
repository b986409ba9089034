"""Where a study's pictures came from, and what became of those that are in no trial."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype

from covote.core.errors import counted
from covote.core.tables import read_table
from covote.study.files.manifest import LEFT_OUT, read_items

SOURCE, DIGEST = "source", "sha256"  # columns of items.csv: the user's file, and its content
FILE = "file"  # what outputs call the source
LEFT_OUT_COLUMNS = ["item", FILE, "label", "same_as", "reason"]
IN_CHECK = "set aside for the check"


def source_path(path: Path) -> str:
    """As outputs give it. Links are not followed, since their names are the user's own."""
    return printable(os.path.abspath(path))  # noqa: PTH100


def printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True)
class Origins:
    """All are empty for a study that did not record them."""

    folder: Path
    sources: pd.DataFrame  # `SOURCE`, `DIGEST` and the stimulus's `file`, by item
    returned: pd.DataFrame  # pictures in no trial that have a label, with `LEFT_OUT_COLUMNS`
    left_out: pd.DataFrame  # file and reason of the other pictures in no trial

    @property
    def files(self) -> dict[str, str]:
        """The user's own path, by item."""
        return dict(zip(self.sources.index, self.sources[SOURCE], strict=True))

    def notes(self) -> list[str]:
        if not (unlabelled := int((self.left_out["reason"] != IN_CHECK).sum())):
            return []
        files = counted(unlabelled, "file")
        return [f"No label for {files} left out of the study. {self.folder / LEFT_OUT} says why."]

    def complete(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Add the column `file`, and a row with a `note` for each returned picture.

        A picture of the check has its known label, and a copy has its twin's row.
        """
        if self.sources.empty:
            return labels
        table = labels.assign(file=labels["item"].map(self.files))
        returned = self.returned.rename(columns={"reason": "note"})
        known = _certain(returned[returned["same_as"] == ""], table)
        twins = pd.concat([table, known]).drop(columns=[FILE, "note"])
        copies = returned.drop(columns="label").merge(twins.rename(columns={"item": "same_as"}))
        if not (extra := [part for part in (known, copies) if len(part)]):
            return table
        return pd.concat([table, *extra], ignore_index=True)[[*table.columns, "note"]]

    def own_scores(self, scores: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """A folder's scores under the study's items, and the files that are not the study's.

        A name proves nothing, as cameras reuse theirs, so the content decides.
        """
        if self.sources.empty or not {"item", FILE, DIGEST} <= set(scores.columns):
            return scores, []
        # A source under several conditions is none of its items.
        single = self.sources[~self.sources[DIGEST].duplicated(keep=False)]
        stimuli = (source_path(self.folder / "stimuli" / file) for file in self.sources[FILE])
        items = scores[DIGEST].map(dict(zip(single[DIGEST], single.index, strict=True)))
        items = items.fillna(scores[FILE].map(dict(zip(stimuli, self.sources.index, strict=True))))
        own = scores.assign(item=items)[items.notna()]
        own = own.drop_duplicates(["item", "model"] if "model" in own else "item")
        unused = scores[FILE].isin([*self.returned[FILE], *self.left_out[FILE]])
        return own.drop(columns=[FILE, DIGEST]), scores[FILE][items.isna() & ~unused].tolist()


def read_left_out(folder: Path) -> pd.DataFrame:
    if not (folder / LEFT_OUT).exists():
        return pd.DataFrame(columns=LEFT_OUT_COLUMNS, dtype=str)
    return read_table(folder / LEFT_OUT, LEFT_OUT_COLUMNS)[LEFT_OUT_COLUMNS]


def read_origins(folder: Path) -> Origins:
    listed = read_items(folder).set_index("item")
    sources = listed.reindex(columns=[SOURCE, DIGEST, FILE], fill_value="")
    others = read_left_out(folder)
    in_check = others["reason"] == IN_CHECK
    labelled = in_check | others["same_as"].isin([*listed.index, *others["item"][in_check]])
    # Under conditions, a row of the labels is an item and not a picture.
    returns = labelled & bool((listed["condition"] == "").all())
    return Origins(
        folder,
        sources[sources[SOURCE] != ""],
        others[returns],
        others.loc[~returns, [FILE, "reason"]],
    )


def _certain(known: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Rows like those of `labels`, for pictures with a known label and no vote."""
    rows = known.drop(columns="same_as")
    for name, column in labels.drop(columns=["item", "label", FILE]).items():
        if name == "simulated":
            rows[name] = column.max()
        elif name == "probability":
            rows[name] = 1.0
        elif str(name).startswith("p_"):
            rows[name] = (rows["label"] == str(name).removeprefix("p_")).astype(float)
        elif name == "priority" or is_integer_dtype(column) or is_bool_dtype(column):
            rows[name] = pd.Series(0, rows.index).astype(column.dtype)
    return rows
