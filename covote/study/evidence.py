"""What the analyses take from a study."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.study.export import collect
from covote.study.files.scores import score_files
from covote.study.folder import open_study
from covote.study.tasks import task_of

# A score file with this at the start of its name holds no real model's output.
SIMULATED = "simulated"


@dataclass(frozen=True)
class StudyEvidence:
    votes: pd.DataFrame
    gold: pd.DataFrame
    score_files: list[Path]
    classes: list[str]
    pictures: dict[str, Path]
    simulated: list[str]


def study_evidence(folder: Path, test_runs: bool, needs_votes: bool = True) -> StudyEvidence:
    with open_study(folder) as study:
        task_of(study).require_class_votes()
        collected = collect(study, test_runs)
    votes = collected.votes[collected.votes["counted"] == 1]
    if votes.empty and needs_votes:
        if test_runs:
            raise InputError(f"{folder} has no finished test run. `covote rehearse` makes some.")
        raise InputError(
            f"{folder} has no counted votes, as no real participant has finished. "
            "Add --test-runs to use a rehearsal's."
        )
    scored = score_files(study.scores)
    simulated = ["The votes come from simulated participants."] if collected.simulated else []
    simulated += [
        f"The scores in {file.name} are simulated."
        for file in scored
        if file.name.startswith(SIMULATED)
    ]
    columns = ["item", "worker", "label", "confidence", "condition", "image"]
    columns += ["asked"] * collected.design.adaptive
    files = [study.stimuli / file for file in collected.items["file"]]
    return StudyEvidence(
        votes[columns].reset_index(drop=True),
        collected.gold,
        scored,
        collected.design.classes,
        dict(zip(collected.items["name"], files, strict=True)),
        simulated,
    )
