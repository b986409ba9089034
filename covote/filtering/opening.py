"""Draws a planned round's questions, and opens it."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from covote.core.progress import progress
from covote.filtering.methods.dataset import right_answers
from covote.filtering.planning import Question, TrialList
from covote.filtering.record import Record
from covote.filtering.sheets import Mask, write_sheet
from covote.filtering.training import Trained
from covote.imaging.loading import load_picture
from covote.imaging.threads import ahead
from covote.ml import explanations
from covote.study.files.rounds import add_round, round_folder, round_name, write_listing
from covote.study.settings.filter import FilterSettings

KEPT_TILES = 100


def open_round(record: Record, trained: Trained, trial_lists: list[TrialList]) -> None:
    study, number = record.study, record.round_status.rounds + 1
    settings, classes = study.settings.filter, study.settings.design.classes
    asked = [
        (slot, question)
        for slot, trial_list in enumerate(trial_lists, 1)
        for question in trial_list
    ]
    pictures, proposals = np.transpose([(one.picture, one.proposal) for _, one in asked])
    gold = right_answers(record.labels[pictures], proposals)
    tile = lru_cache(KEPT_TILES)(lambda picture: load_picture(record.files[picture]))

    with round_folder(study, number, record.test_run) as draft:

        def draw(at: int) -> dict[str, object]:
            (slot, question), serial = asked[at], f"{at + 1:05}"
            query = load_picture(record.files[question.picture])
            groups = [list(map(tile, group)) for group in question.groups]
            mask = explain(question, query.size, trained, settings)
            write_sheet(draft / f"{serial}.jpg", query, mask, groups, settings.examples)
            return {
                "item": f"{round_name(number, record.test_run)}-{serial}",
                "image": record.names[question.picture],
                "file": f"{serial}.jpg",
                "share": slot,
                "gold": gold[at],
                "proposal": classes[question.proposal],
                "probability": round(question.class_posterior[question.proposal], 4),
                "filler": int(question.filler),
            }

        drawn = progress(ahead(draw, range(len(asked))), "Drawing the questions", len(asked))
        write_listing(pd.DataFrame(list(drawn)), draft)
    add_round(study, number, record.test_run)


def explain(
    question: Question, size: tuple[int, int], trained: Trained, settings: FilterSettings
) -> Callable[[tuple[int, int]], Mask] | None:
    """For a query of this width and height: a function that draws the mask at any other."""
    if settings.explanation == "none" or trained.embeddings.maps is None:
        return None
    maps, weights = trained.embeddings.maps(question.picture), trained.head.weights
    if settings.explanation == "grad-cam":
        heat = explanations.grad_cam(maps, weights, question.proposal)
    else:
        class_posterior = question.class_posterior / question.class_posterior.sum()
        heat = explanations.deliberative(
            maps, weights, class_posterior, question.proposal, question.rivals
        )
    covered = trained.embeddings.preprocessing.covered(size)
    return partial(explanations.strongest, heat, settings.explained_area, covered=covered)
