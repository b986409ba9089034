"""A running study's items, gold, scores and embeddings, read again whenever their files change."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from covote.adaptive.audit import draw_audit
from covote.aggregation.evidence import NONE, Evidence, Ints, Votes
from covote.core.errors import InputError
from covote.study.database.schema import CONFIDENCES
from covote.study.design import stored_design, stored_items
from covote.study.evidence import prior_evidence, with_study_embeddings
from covote.study.files import manifest
from covote.study.files.embeddings import EMBEDDINGS
from covote.study.files.scores import score_files
from covote.study.folder import Study


@dataclass(frozen=True)
class ModelInputs:
    evidence: Evidence  # It has no votes, and an item's code is its id in the database.
    fold: Ints  # of the audit
    notices: list[str]

    def votes_among(self, responses: pd.DataFrame) -> pd.DataFrame:
        """Leave out the answers that name no class, such as "can't tell"."""
        return responses[responses["label"].isin(self.evidence.classes)]

    def with_votes(self, responses: pd.DataFrame) -> Evidence:
        participants = responses["participant_id"].to_numpy(np.intp)
        workers, worker = np.unique(participants, return_inverse=True)
        rating = pd.Index(CONFIDENCES).get_indexer(pd.Index(responses["confidence"]))
        votes = Votes(
            responses["item_id"].to_numpy(np.intp),
            worker,
            pd.Index(self.evidence.classes).get_indexer(pd.Index(responses["label"])),
            np.where(rating == NONE, np.nan, rating),
        )
        return replace(self.evidence, workers=list(map(str, workers)), votes=votes)


def file_stamps(study: Study) -> list[tuple[Path, int, int]]:
    tables = (study.folder / name for name in (manifest.GOLD, EMBEDDINGS))
    paths = [*filter(Path.exists, tables), *score_files(study.scores)]
    return [(path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in paths]


def read_model_inputs(study: Study) -> ModelInputs:
    """A faulty file of scores or embeddings is left out, with a notice. Faulty gold raises."""
    evidence = prior_evidence(study)
    notices = list(evidence.notes)
    try:
        evidence = with_study_embeddings(evidence, study.folder)
    except InputError as error:
        notices.append(f"Priorities do without {EMBEDDINGS}. {error}")
    with study.database.read() as connection:
        seed, images = stored_design(connection).seed, stored_items(connection)["image"].tolist()
    most = study.settings.adaptive.most_audited
    fold = draw_audit(images, evidence.random_gold() != NONE, most, seed)
    return ModelInputs(evidence, fold, notices)
