"""A running study's items, gold and scores, read again whenever their files change."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from covote.adaptive.audit import draw_audit
from covote.aggregation.evidence import NONE, Evidence, Ints, Scores, Votes
from covote.aggregation.reading import gather, no_votes, read_scores
from covote.core.errors import InputError
from covote.study.database.schema import CONFIDENCES
from covote.study.design import stored_design, stored_items
from covote.study.files import manifest
from covote.study.files.scores import score_files
from covote.study.folder import Study


@dataclass(frozen=True)
class Knowledge:
    evidence: Evidence  # It has no votes, and an item's code is its id in the database.
    fold: Ints  # of the audit
    notices: list[str]

    def with_answers(self, heard: pd.DataFrame) -> Evidence:
        workers, worker = np.unique(heard["participant_id"].to_numpy(np.intp), return_inverse=True)
        votes = Votes(
            heard["item_id"].to_numpy(np.intp),
            worker,
            pd.Index(self.evidence.classes).get_indexer(pd.Index(heard["label"])),
            pd.Index(CONFIDENCES).get_indexer(pd.Index(heard["confidence"])).astype(float),
        )
        return replace(self.evidence, workers=list(map(str, workers)), votes=votes)


def file_stamps(study: Study) -> list[tuple[Path, int, int]]:
    paths = [*study.folder.glob(str(manifest.GOLD)), *score_files(study.scores)]
    return [(path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in paths]


def read_knowledge(study: Study) -> Knowledge:
    """A faulty score file is left out, with a notice. Faulty gold raises."""
    with study.database.read() as connection:
        design, items = stored_design(connection), stored_items(connection)
    names = items["name"].tolist()
    labels = items["name"].map(manifest.study_gold(study.folder, design.classes, names))
    gold = pd.Index(design.classes).get_indexer(pd.Index(labels))
    scores, notices = [], []
    for path in score_files(study.scores):
        try:
            scores += _study_scores(path, names, design.classes)
        except InputError as error:
            notices.append(f"Priorities do without {path.name}. {error}")
    condition, conditions = pd.factorize(items["condition"].replace("", None), sort=True)
    empty = np.zeros(0, np.intp)
    evidence = Evidence(
        items=names,
        workers=[],
        classes=design.classes,
        conditions=list(conditions),
        votes=Votes(empty, empty, empty, np.zeros(0)),
        scores=scores,
        gold=gold,
        condition=condition,
        image=pd.factorize(items["image"])[0],
        notes=[],
    )
    most = study.settings.adaptive.most_audited
    fold = draw_audit(items["image"].tolist(), gold != NONE, most, design.seed)
    return Knowledge(evidence, fold, notices)


def _study_scores(path: Path, items: list[str], classes: list[str]) -> list[Scores]:
    """Read as `covote aggregate` does, less any item or class that the study lacks."""
    read = gather(no_votes(), [read_scores(path)], classes=classes, items=items)
    ids = pd.Index(items).get_indexer(pd.Index(read.items))
    columns = pd.Index(read.classes).get_indexer(pd.Index(classes))
    found = []
    for scores in read.scores:
        ours = np.flatnonzero(ids[scores.item] != NONE)
        ours = ours[np.argsort(ids[scores.item[ours]])]
        values = scores.values[np.ix_(ours, columns)] + 1e-300
        if len(ours):
            found.append(
                Scores(scores.model, ids[scores.item[ours]], values / values.sum(1, keepdims=True))
            )
    return found
