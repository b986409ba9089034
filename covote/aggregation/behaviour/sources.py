"""People alone, the model alone, advised people and the combination, on the same pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covote.aggregation.behaviour import intervals
from covote.aggregation.behaviour.combination import MIN_PICTURES, combined_labels
from covote.aggregation.behaviour.experiment import GradedTrials
from covote.aggregation.behaviour.intervals import Estimate, Sample
from covote.aggregation.behaviour.reliance import as_if_advised
from covote.aggregation.evidence import NONE, Floats, Scores
from covote.aggregation.trials import BEFORE
from covote.core.errors import counted, some

PEOPLE, MODEL, ADVISED, COMBINED = "people alone", "model alone", "advised people", "combination"
COMPARED = [
    (ADVISED, COMBINED),
    (ADVISED, PEOPLE),
    (ADVISED, MODEL),
    (COMBINED, PEOPLE),
    (COMBINED, MODEL),
    (MODEL, PEOPLE),
]
MAX_MODELS = 3  # Of those that advised nobody, the most accurate are combined with people.
MAX_TRIALS, MAX_SCORES = 100_000, 10_000_000  # In one combination.
MIN_SHARE_AS_SCORED = 0.99  # Of the advice. With less, the scores are not what people were shown.


@dataclass(frozen=True, eq=False)
class SourceAccuracies:
    accuracy: pd.DataFrame  # A row for each group, model and source.
    comparisons: pd.DataFrame  # Each is `source` less `baseline`.
    notes: list[str]


def compare_sources(experiment: GradedTrials) -> SourceAccuracies:
    accuracy, comparisons, notes = [], [], list[str]()
    for group, model, samples in _contests(experiment, notes):
        for source, sample in samples.items():
            accuracy.append((group, model, source, *intervals.share(sample), len(sample)))
        for source, baseline in COMPARED:
            if source in samples and baseline in samples:
                lead = intervals.share_difference(samples[source], samples[baseline])
                comparisons.append((group, model, source, baseline, *lead))
    keys = ["group", "model", "source"]
    return SourceAccuracies(
        pd.DataFrame(accuracy, columns=[*keys, *Estimate._fields, "trials"]),
        pd.DataFrame(comparisons, columns=[*keys, "baseline", *Estimate._fields]),
        list(dict.fromkeys(notes)),
    )


def _contests(
    experiment: GradedTrials, notes: list[str]
) -> Iterator[tuple[str, str, dict[str, Sample]]]:
    """Advised groups come first, each with its advisor. The others meet the best models."""
    groups = dict(experiment.by_group())
    advised = {group: own for group, own in groups.items() if (own["when"] != "").any()}
    for group, trials in advised.items():
        yield group, advisor_of(trials), _with_advice(experiment, group, trials, notes)
    models = _rivals(experiment, {advisor_of(own) for own in advised.values()}, notes)
    for group in (group for group in groups if group not in advised):
        for model in models:
            trials = groups[group][groups[group]["item"].isin(model.item)]
            if len(trials := _thinned(experiment, trials, notes)):
                scores = _scores_of(model, trials)
                samples = _unadvised(experiment, trials, scores, scores.argmax(axis=1), notes)
                yield group, model.model, samples


def advisor_of(trials: pd.DataFrame) -> str:
    return str(trials["advisor"].max()) or "the advisor"


def _rivals(experiment: GradedTrials, advisors: set[str], notes: list[str]) -> list[Scores]:
    models, gold = experiment.evidence.scores, experiment.evidence.random_gold()

    def accuracy(model: Scores) -> float:
        right = model.values.argmax(axis=1) == gold[model.item]
        return float(right.sum() / max((gold[model.item] != NONE).sum(), 1))

    ranked = sorted(models, key=accuracy, reverse=True)
    chosen = [model for model in ranked if model.model in advisors] or ranked[:MAX_MODELS]
    if others := [model.model for model in ranked if not any(model is one for one in chosen)]:
        notes.append(f"No combination was fitted with {some(others)}.")
    return chosen


def _with_advice(
    experiment: GradedTrials, group: str, trials: pd.DataFrame, notes: list[str]
) -> dict[str, Sample]:
    alone = trials = _thinned(experiment, trials, notes)
    if (trials["when"] == BEFORE).any():  # They gave no answer of their own.
        alone = _thinned(
            experiment, as_if_advised(experiment.unadvised_like(trials), trials), notes
        )
        others = some(f"“{name}”" for name in alone["group"].unique())
        notes.append(
            f"The group “{group}” saw the advice before answering, so "
            + (
                f"its people alone, and its combination, are from the answers of {others}."
                if others
                else "it has no answers of its own to combine. No group without advice saw the "
                "same pictures in the same way."
            )
        )
    samples = {}
    if len(alone):
        scores = _advisor_scores(experiment, advisor_of(trials), alone, notes)
        samples = _unadvised(experiment, alone, scores, alone["advice"].to_numpy(), notes)
    samples.setdefault(MODEL, _right(trials, trials["advice"].to_numpy()))
    samples[ADVISED] = Sample.of(trials, "final_correct")
    return {name: samples[name] for name in (PEOPLE, MODEL, ADVISED, COMBINED) if name in samples}


def _unadvised(
    experiment: GradedTrials,
    trials: pd.DataFrame,
    scores: Floats,
    top: np.ndarray,
    notes: list[str],
) -> dict[str, Sample]:
    samples = {PEOPLE: Sample.of(trials, "correct"), MODEL: _right(trials, top)}
    if trials["image"].nunique() < MIN_PICTURES:
        notes.append(f"A combination needs {MIN_PICTURES} pictures whose class is known.")
    elif (trials["label"] != NONE).any():
        samples[COMBINED] = _right(trials, combined_labels(experiment.evidence, trials, scores))
    return samples


def _right(trials: pd.DataFrame, labels: np.ndarray) -> Sample:
    return Sample.of(trials.assign(right=labels == trials["truth"].to_numpy()), "right")


def _scores_of(model: Scores, trials: pd.DataFrame) -> Floats:
    return np.asarray(model.values[np.searchsorted(model.item, trials["item"])])


def _advisor_scores(
    experiment: GradedTrials, advisor: str, trials: pd.DataFrame, notes: list[str]
) -> Floats:
    """Without its scores, the combination has only the advisor's top class and probability."""
    advice, models = trials["advice"].to_numpy(), experiment.evidence.scores
    for model in models:
        is_meant = model.model == advisor or not trials["advisor"].max()
        if is_meant and trials["item"].isin(model.item).all():
            scores = _scores_of(model, trials)
            is_top = scores[np.arange(len(advice)), advice] >= scores.max(axis=1) - 1e-9
            if is_top.mean() >= MIN_SHARE_AS_SCORED:
                return scores
    top, classes = trials["advice_probability"].to_numpy(), len(experiment.evidence.classes)
    known = "top class" if np.isnan(top).any() else "top class and its probability"
    notes.append(
        f"No scores agree with the advice of {advisor}, so the combination has only its {known}."
        + " Give its scores with --scores." * (not models)
    )
    top = np.ones(len(top)) if np.isnan(top).any() else top.clip(1.01 / classes)
    scores = np.repeat((1 - top)[:, None] / (classes - 1), classes, axis=1)
    scores[np.arange(len(advice)), advice] = top
    return scores


def _thinned(experiment: GradedTrials, trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    most = min(MAX_TRIALS, MAX_SCORES // len(experiment.evidence.classes))
    if len(trials) <= most:
        return trials
    notes.append(f"A group meets a model on a random sample of {counted(most, 'trial')}.")
    return trials.sample(most, random_state=0)
