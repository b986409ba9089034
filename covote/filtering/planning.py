"""Whether there is a next round, and what it asks of whom."""

import logging
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from covote.core.errors import InputError, counted
from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import UNKNOWN, Floats, Queue
from covote.filtering.methods.examples import Examples, rivals_of
from covote.filtering.methods.hidden import HiddenQuestions
from covote.filtering.record import Record
from covote.filtering.training import Trained

# Of the pool, that `evidence` asks about in a round unless it has a budget of answers.
USUAL_SHARE = 0.5

log = logging.getLogger(__name__)


class Ended(Exception):  # noqa: N818
    """There is no further round. The message says why."""


@dataclass(frozen=True)
class Question:
    picture: int
    proposal: int
    class_posterior: Floats
    rivals: list[int]
    groups: tuple[list[int], list[int]]
    filler: bool


TrialList = list[Question]


def refuse_if_ended(record: Record) -> None:
    """The reasons to stop that need no training."""
    done, settings = record.round_status.rounds, record.study.settings.filter
    if done >= settings.rounds:
        raise Ended(f"The limit of {counted(settings.rounds, 'round')} is reached.")
    last = record.answers[record.answers["round"] == done]
    if done and paper.accepted(last).empty:
        raise Ended(f"Round {done} accepted nothing.")
    pool, trials = int((record.labels == UNKNOWN).sum()), record.study.settings.design.trials
    if not pool:
        raise Ended("Every picture has an expert's label.")
    if pool < trials:
        raise InputError(
            f"Nobody is asked about a picture twice, so {counted(trials, 'trial')} need as many "
            f"in the pool, and it has {pool:,}. Lower `trials` in study.toml."
        )


def affordable_lists(record: Record, place_cost: int) -> float:
    """How many more trial lists the budgets pay for, each with all its votes."""
    settings, limits = record.study.settings, [math.inf]
    if settings.filter.budget_answers:
        limits.append(settings.filter.budget_answers // settings.design.trials)
    if settings.pay.budget is not None and place_cost:
        limits.append(settings.pay.budget // place_cost)
    if (places := min(limits) - record.round_status.places) < settings.design.votes_per_item:
        raise Ended("The budget pays for no further participant.")
    return places // settings.design.votes_per_item if len(limits) > 1 else math.inf


def plan_round(record: Record, trained: Trained, affordable: float) -> list[TrialList]:
    """A trial list of questions for each participant, with the same number of hidden ones."""
    settings, design = record.study.settings.filter, record.study.settings.design
    rng = np.random.default_rng([design.seed, record.round_status.rounds])
    hidden = HiddenQuestions.of(trained.dataset, record.in_check)
    probes = min(math.ceil(design.trials * settings.gold_share), len(hidden.pictures))
    size = design.trials - (probes := min(probes, design.trials - 1))
    if not probes:
        log.warning(
            "This round has no hidden questions, so it cannot measure the workers. They need a "
            "`gold_share`, and classes with expert labels to spare."
        )
    queue, wanted = _queue(record, trained, rng)
    if trained.posterior and math.isfinite(affordable):
        affordable = math.ceil(affordable / (settings.rounds - record.round_status.rounds))
    count = int(min(math.ceil(wanted / size), affordable))
    # Going round the queue fills the last trial list, and puts no picture in it twice.
    ranks = np.resize(rng.permutation(min(count * size, len(queue.pictures))), count * size)
    fillers = (ranks >= queue.wanted) | (np.arange(len(ranks)) >= len(queue.pictures))
    earlier = record.round_status.places // design.votes_per_item
    fit = softmax(trained.logits(), axis=1)[np.arange(len(record.labels)), record.labels]

    def trial_list(number: int, pictures: list[int], filler: list[bool]) -> TrialList:
        probed, proposals = hidden.draw(probes, rng, (earlier + number) * probes)
        # Were a hidden query also among their examples, a participant could tell it from the rest.
        labels = record.labels.copy()
        labels[probed] = UNKNOWN
        examples = Examples(labels, fit, settings, rng)

        def ask(
            picture: int, class_posterior: Floats, proposal: int, filler: bool = False
        ) -> Question:
            rivals = rivals_of(proposal, class_posterior, settings.examples)
            groups = examples.group_a(proposal), examples.group_b(rivals)
            return Question(int(picture), int(proposal), class_posterior, rivals, groups, filler)

        return [
            ask(
                picture,
                queue.class_posterior[picture],
                queue.class_posterior[picture].argmax(),
                fills,
            )
            for picture, fills in zip(pictures, filler, strict=True)
        ] + [
            ask(picture, softmax(hidden.logits[picture]), proposal)
            for picture, proposal in zip(probed, proposals, strict=True)
        ]

    rows = queue.pictures[ranks].reshape(count, size).tolist()
    return list(map(trial_list, range(count), rows, fillers.reshape(count, size).tolist()))


def _queue(record: Record, trained: Trained, rng: np.random.Generator) -> tuple[Queue, int]:
    """Also how many of its pictures to ask about, budget permitting."""
    settings, dataset = record.study.settings.filter, trained.dataset
    if trained.posterior:
        queue = evidence.queue(dataset, record.answers, trained.posterior)
        return queue, math.ceil(queue.wanted * (1 if settings.budget_answers else USUAL_SHARE))
    given = paper.labels(dataset, record.answers, settings)
    queue = paper.queue(dataset, given, trained.logits(), settings, rng)
    if not queue.wanted:
        if (given != UNKNOWN).all():
            raise Ended("Every picture has a label.")
        raise Ended(
            f"No picture that lacks a label is above the threshold of {settings.threshold:g}. "
            "A lower `threshold` in study.toml would ask about more."
        )
    return queue, queue.wanted
