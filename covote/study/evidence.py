"""A study as the aggregator's evidence: for the analyses, the adaptive refits and `status`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.reading import ReadingOptions, Table, gather, no_votes
from covote.aggregation.reading.embeddings import embedding_rows, read_embeddings, with_embeddings
from covote.aggregation.reading.exports import SIMULATED_VOTES
from covote.core.errors import InputError
from covote.core.no_answers import TIMEOUT
from covote.core.tables import read_table
from covote.study.design import stored_design, stored_items
from covote.study.export import collect
from covote.study.files.embeddings import embeddings_file
from covote.study.files.manifest import GOLD
from covote.study.files.scores import score_files
from covote.study.folder import Study
from covote.study.model_scores import codes_among, read_own_scores, study_scores
from covote.study.tasks import task_of

# A score file with this at the start of its name holds no real model's output.
SIMULATED = "simulated"


@dataclass(frozen=True)
class StudyEvidence:
    evidence: Evidence
    pictures: dict[str, Path]  # By item.
    simulated: list[str]  # Sentences on what is simulated.
    files: list[Path]  # The study's own tables that were read.


def collected_evidence(
    study: Study,
    test_runs: bool,
    reading: ReadingOptions,
    more_scores: Sequence[Path] = (),
    more_gold: Sequence[Table] = (),
    *,
    logits: bool = False,
    needs_votes: bool = True,
) -> StudyEvidence:
    """Return the counted votes with the study's scores and gold, and any that the user adds."""
    task_of(study).require_class_votes()
    collected = collect(study, test_runs)
    if not collected.votes["counted"].any() and needs_votes:
        raise InputError(
            f"{study.folder} has no finished test run. `covote rehearse` makes some."
            if test_runs
            else f"{study.folder} has no counted votes, as no real participant has finished. "
            "Add --test-runs to use a rehearsal's."
        )
    own = score_files(study.scores)
    scored = {path.resolve(): path for path in (*own, *more_scores)}.values()
    # A missed deadline is no vote, but it is a trial of someone who counts.
    shown = collected.votes.set_axis(range(2, len(collected.votes) + 2))  # The export's rows.
    shown = shown[shown["reason"].isin(["", TIMEOUT])]
    evidence = gather(
        Table(shown, "The study's votes", flags=True, where=reading.where),
        [read_own_scores(study.folder, path, reading) for path in scored],
        [_gold_table(study, collected.gold), *more_gold],
        classes=[*collected.task.labels, *reading.classes],
        items=collected.items["name"].tolist(),
        abstentions=reading.abstentions,
        scale=reading.scale,
        logits=logits,
        needs_votes=needs_votes,
        every_trial=reading.every_trial,
    )
    simulated = [SIMULATED_VOTES] if collected.simulated else []
    simulated += [f"The scores in {name} are simulated." for name in simulated_scores(study)]
    files = (study.stimuli / file for file in collected.items["file"])
    pictures = dict(zip(collected.items["name"], files, strict=True))
    return StudyEvidence(evidence, pictures, simulated, [*own, *study.folder.glob(str(GOLD))])


def simulated_scores(study: Study) -> list[str]:
    """Return the names of the score files that hold no real model's output."""
    return [file.name for file in score_files(study.scores) if file.name.startswith(SIMULATED)]


def score_table(study: Study, items: list[str], classes: list[str]) -> pd.DataFrame:
    """Return every model's probabilities for the study's items, as the analyses read them."""
    files = score_files(study.scores)
    tables = [read_own_scores(study.folder, path, ReadingOptions()) for path in files]
    read = gather(no_votes(), tables, classes=classes, items=items, needs_votes=False)
    place, parts = codes_among(read.items, items), []
    for scores in read.scores:
        ours = place[scores.item] != NONE
        keys = {"item": np.array(items, object)[place[scores.item[ours]]], "model": scores.model}
        values = pd.DataFrame(scores.values[ours], columns=read.classes)
        parts.append(pd.concat([pd.DataFrame(keys), values], axis=1))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def prior_evidence(study: Study) -> Evidence:
    """Return what is known before any vote, coded as in the database and the design.

    An item's code is its id, and the classes are in the design's order. A faulty score file is
    left out and named in the notes. Faulty gold raises.
    """
    with study.database.read() as connection:
        task, items = task_of(study, stored_design(connection)), stored_items(connection)
    names, classes = items["name"].tolist(), list(task.labels)
    known = pd.DataFrame(task.gold(names).items(), columns=["item", "label"], dtype=str)
    gold = [_gold_table(study, known)]
    read = gather(no_votes(), gold=gold, classes=classes, items=names, needs_votes=False)
    place = codes_among(names, read.items)
    scores, notes = [], []
    for path in score_files(study.scores):
        try:
            scores += study_scores(path, names, classes)
        except InputError as error:
            notes.append(f"Priorities do without {path.name}. {error}")
    condition, conditions = pd.factorize(items["condition"].replace("", None), sort=True)
    return replace(
        read,
        items=names,
        classes=classes,
        conditions=list(conditions),
        scores=scores,
        gold=np.append(codes_among(read.classes, classes), NONE)[read.gold[place]],
        chosen=None if read.chosen is None else read.chosen[place],
        condition=condition,
        image=pd.factorize(items["image"])[0],
        notes=notes,
    )


def with_study_embeddings(
    evidence: Evidence,
    folder: Path,
    given: Path | None = None,
    reading: ReadingOptions | None = None,
) -> Evidence:
    """Add the embeddings that are `given`, or else the study's own, if it has any."""
    if (path := given or embeddings_file(folder)) is None:
        return evidence
    return with_embeddings(
        evidence, embedding_rows(read_embeddings(path, reading or ReadingOptions()))
    )


def _gold_table(study: Study, gold: pd.DataFrame) -> Table:
    """Add the marks of chosen gold, where `gold.csv` has them, to its checked labels."""
    path = study.folder / GOLD
    typed = read_table(path, ["item"], ["chosen"]) if path.exists() else pd.DataFrame()
    if "chosen" not in typed:
        return Table(gold, "The study's gold", flags=True)
    cells = typed[["item", "chosen"]].join(gold.set_index("item"), on="item", how="inner")
    return Table(cells, str(path), flags=True)
