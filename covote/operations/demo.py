"""Makes a small study from bundled pictures, with simulated participants and scores."""

from dataclasses import replace
from pathlib import Path

from covote.core.files import new_folder
from covote.core.tables import write_table
from covote.operations.rehearse import Serving, rehearse_study
from covote.rehearsal.demo import CONSENT, RECIPE, SCORE_FILE, simulated_scores
from covote.rehearsal.truth import items_with_truth
from covote.study.allocation.balance import BalancePlan
from covote.study.folder import open_study
from covote.study.setup.create import create_study

DROPOUT = 0.2


def is_demo(folder: Path) -> bool:
    return (folder / "scores" / SCORE_FILE).exists()


def make_demo(folder: Path, serving: Serving, seed: int) -> BalancePlan:
    with new_folder(folder) as draft:
        plan = create_study(draft, replace(RECIPE, seed=seed))
        (draft / "consent.md").write_text(CONSENT, encoding="utf-8")
        with open_study(draft) as study:
            rehearse_study(study, serving, plan.finishers, DROPOUT, seed=seed)
            items = list(items_with_truth(study, None, seed).values())
            scores = simulated_scores(items, study.settings.design.classes, seed)
            write_table(scores, study.scores / SCORE_FILE)
    return plan
