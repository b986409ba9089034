"""Adds pictures to a team's study, in stages, so that the team has the first ones at once."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from covote.core.files import whole_file
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.imaging.decoding import UnreadablePictureError
from covote.imaging.depth import value_ranges
from covote.imaging.finding import file_digest
from covote.imaging.threads import ahead
from covote.study.design import stored_items
from covote.study.files import manifest
from covote.study.files.origins import (
    DIGEST,
    FILE,
    LEFT_OUT_COLUMNS,
    SOURCE,
    read_left_out,
    source_path,
)
from covote.study.folder import Study
from covote.study.setup.inspection import Inspected, Inspector, vet
from covote.study.setup.selection import DUPLICATE, LeftOut
from covote.study.setup.sources import SourcePicture, unlabelled_sources, with_distinct_names
from covote.study.setup.stimuli import fingerprint_table, list_items
from covote.study.team import take_in_items

MIN_STAGE = 32
STAGE_SHARE = 0.5  # of the pictures so far, since each stage writes the whole list again


@dataclass
class Added:
    """What became of a folder's files."""

    new: list[str] = field(default_factory=list)  # their items
    known: int = 0  # from an earlier time
    duplicates: int = 0
    unreadable: list[LeftOut] = field(default_factory=list)


def add_pictures(study: Study, folder: Path, seed: int = 0) -> Added:
    """It can be repeated, and then takes only what is new. A file is known by its content."""
    found = unlabelled_sources(folder, None, [])
    with FileLock(study.folder / ".adding.lock"):
        take_in_items(study)  # an earlier attempt may have been cut short
        staging = study.folder / ".adding"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            return _Intake(study, staging).take(found, np.random.default_rng(seed))
        finally:
            shutil.rmtree(staging, ignore_errors=True)


class _Intake:
    def __init__(self, study: Study, staging: Path) -> None:
        self._study, self._staging, self._added = study, staging, Added()
        self._items = manifest.read_items(study.folder)
        self._left_out = {row[FILE]: row for row in read_left_out(study.folder).to_dict("records")}
        self._item_by_file = dict(zip(self._items[DIGEST], self._items["item"], strict=True))
        self._source_of = dict(zip(self._items["item"], self._items[SOURCE], strict=True))
        with study.database.read() as connection:
            stored = stored_items(connection)
        # The same pixels give the same stimulus, whatever else their files hold.
        self._item_by_stimulus = dict(zip(stored["digest"], stored["name"], strict=True))
        self._waiting: list[Inspected] = []
        self._retagged: dict[str, str] = {}  # the new digest of an item's file

    def take(self, found: list[SourcePicture], rng: np.random.Generator) -> Added:
        """The order is random, so that an early stage is a fair sample."""
        sources, inspector = self._named(found), self._inspector(found)
        sources = [sources[index] for index in rng.permutation(len(sources))]
        read = ahead(lambda source: self._read(source, inspector), sources)
        for outcome, source in zip(
            progress(read, "Reading pictures", len(sources)), sources, strict=True
        ):
            self._place(source, outcome)
            if len(self._waiting) >= max(MIN_STAGE, STAGE_SHARE * len(self._items)):
                self._write(inspector)
        self._write(inspector)
        return self._added

    def _named(self, found: list[SourcePicture]) -> list[SourcePicture]:
        """A file that was left out keeps its name. Those of the items take none from the others."""
        left = {file: row["item"] for file, row in self._left_out.items()}
        taken, used = [*self._source_of, *left.values()], set(self._source_of.values())
        by_path = {source_path(source.path): source for source in found}
        kept = [replace(one, name=left[file]) for file, one in by_path.items() if file in left]
        rest = [file for file in by_path if file not in left]
        new = with_distinct_names([by_path[file] for file in rest if file not in used], taken)
        # A camera's card gives other pictures the same paths next month.
        again = [by_path[file] for file in rest if file in used]
        return kept + new + with_distinct_names(again, [*taken, *(one.name for one in new)])

    def _inspector(self, found: list[SourcePicture]) -> Inspector:
        """New pictures are prepared as the first were."""
        old = manifest.read_preparation(self._study.folder)
        used = set(self._source_of.values())
        ranges = value_ranges([one.path for one in found if source_path(one.path) not in used])
        preparation = old.model_copy(update={"value_ranges": ranges | old.value_ranges})
        if preparation != old:
            with whole_file(self._study.folder / manifest.PREPARATION) as draft:
                draft.write_text(preparation.model_dump_json(), "utf-8")
        return Inspector(
            preparation, Path(self._items["file"].iloc[0]).suffix, staging=self._staging
        )

    def _read(self, source: SourcePicture, inspector: Inspector) -> Inspected | LeftOut | str:
        """A file that the study has already is not decoded. Its item's name comes back."""
        try:
            return self._item_by_file.get(file_digest(source.path)) or inspector.inspect(source)
        except UnreadablePictureError as error:
            return LeftOut.unreadable(source, error)
        except OSError as error:
            reason = error.strerror or str(error)
            return LeftOut.unreadable(source, UnreadablePictureError(source.path, reason))

    def _place(self, source: SourcePicture, outcome: Inspected | LeftOut | str) -> None:
        file = source_path(source.path)
        if isinstance(outcome, LeftOut):
            if self._leave_out(source, "", outcome.reason):
                self._added.unreadable.append(outcome)
            return
        if isinstance(outcome, str):
            twin = outcome
        else:
            assert outcome.staged
            twin = self._item_by_stimulus.setdefault(file_digest(outcome.staged), source.name)
            if twin == source.name:
                self._waiting.append(outcome)
                self._source_of[twin] = file
                self._left_out.pop(file, None)
                return
            outcome.staged.unlink()
            if self._source_of[twin] == file:
                self._retagged[twin] = outcome.file_digests[source.path]
        if self._source_of[twin] == file:
            self._added.known += 1
        elif self._leave_out(source, twin, f"{DUPLICATE} of {twin}"):
            self._added.duplicates += 1

    def _leave_out(self, source: SourcePicture, twin: str, reason: str) -> bool:
        """Return whether that is news."""
        file = source_path(source.path)
        before = self._left_out.get(file)
        if before and (before["label"] or before["reason"] == reason):
            self._added.known += 1
            return False
        row = source.name, file, "", twin, reason
        self._left_out[file] = dict(zip(LEFT_OUT_COLUMNS, row, strict=True))
        return True

    def _write(self, inspector: Inspector) -> None:
        """The list of items comes last, so that a kill leaves nothing that cannot be redone."""
        folder, images = self._study.folder, sorted(self._waiting, key=lambda one: one.source.path)
        vet(images, allow_blank=True)
        table = list_items(self._study.stimuli, images, [], inspector.suffix).drop(columns="label")
        for image, file in zip(images, table["file"], strict=True):
            assert image.staged
            image.staged.replace(self._study.stimuli / file)
        if images:
            marks = pd.concat([manifest.read_fingerprints(folder), fingerprint_table(images)])
            write_table(marks.drop_duplicates("image", keep="last"), folder / manifest.FINGERPRINTS)
        if self._left_out or (folder / manifest.LEFT_OUT).exists():
            rows = pd.DataFrame(self._left_out.values(), columns=LEFT_OUT_COLUMNS)
            write_table(rows.sort_values(FILE), folder / manifest.LEFT_OUT)
        if images or self._retagged:
            items = pd.concat([self._items, table], ignore_index=True)
            items[DIGEST] = list(map(self._retagged.get, items["item"], items[DIGEST]))
            write_table(items, folder / manifest.ITEMS)
            take_in_items(self._study)
            self._items = items
        self._added.new += table["item"].tolist()
        self._waiting, self._retagged = [], {}
