"""Refuses data that the pair model cannot fit, and warns of data that it fits badly."""

from collections.abc import Mapping, Sequence

import numpy as np

from covote.aggregation.evidence import Evidence
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.pair.priors import MAX_SIGMA, MEAN_SD
from covote.aggregation.reading.names import as_name
from covote.core.errors import InputError, counted, some, suggestion
from covote.core.spelling import class_key

MIN_GOLD, AMPLE_GOLD = 10, 50
MAX_CLASSES, MAX_CLASSES_APART = 200, 40
MAX_SCORES = 2_000_000  # Items × classes.
MAX_UNKNOWN = 20_000_000  # Items without gold × classes².


def check_names(evidence: Evidence) -> None:
    if any(scores.model == HUMAN for scores in evidence.scores):
        raise InputError(f"A model is named {HUMAN!r}, which stands for people. Rename it.")


def check_size(items: int, unknown: int, classes: int, per_class: bool) -> None:
    """Refuse a job that is too large, before anything of its size is allocated."""
    panel = "covote aggregate takes far more."
    for what, number, most, remedy in (
        ("classes", classes, MAX_CLASSES, panel),
        ("classes", classes * per_class, MAX_CLASSES_APART, "Leave out --per-class."),
        ("items × classes", items * classes, MAX_SCORES, f"Use a sample; {panel}"),
        ("items without gold × classes²", unknown * classes**2, MAX_UNKNOWN, panel),
    ):
        if number > most:
            raise InputError(f"This fit has {number:,} {what}; the limit is {most:,}. {remedy}")


def check(data: PairData, classes: Sequence[str]) -> list[str]:
    """Raise InputError if no sound fit exists; otherwise return warnings."""
    gold = data.only(data.known)
    names = " and ".join(member.name for member in data.members)
    counts = np.bincount(gold.gold, minlength=data.classes)
    if counts.sum() < MIN_GOLD:
        raise InputError(
            f"The pair model needs {MIN_GOLD} gold items that both members answered, and "
            f"{names} have {counts.sum()}. Give more gold, or use covote aggregate, which needs "
            "none."
        )
    if data.per_class and not counts.all():
        raise InputError(
            f"No gold item of {names} has the class {some(np.array(classes)[counts == 0])}. Errors "
            "by class need gold in every class: add some, or leave out --per-class."
        )
    warnings = []
    if counts.sum() < AMPLE_GOLD:
        warnings.append(
            f"With only {counted(int(counts.sum()), 'gold item')}, the fit leans on its priors."
        )
    match = np.eye(data.classes, dtype=bool)[gold.gold]
    for row, scores in gold.observed.items():
        _check_scores(data.members[row].name, scores, match)
    if len(gold.observed) == 2:
        first, second = (_residuals(scores, match) for scores in gold.observed.values())
        if abs(np.corrcoef(first, second)[0, 1]) > 0.9999:
            raise InputError(f"{names} have the same scores. Choose two models that differ.")
    for row in gold.latent:
        member = gold.members[row]
        if np.all(member.label == gold.gold):
            warnings.append(
                f"{member.name} is right on every gold item, so the data put no upper bound on "
                "its discrimination, and say little about ρ."
            )
    return list(dict.fromkeys(warnings))


def _residuals(scores: Array, match: np.ndarray) -> Array:
    return np.ravel(scores - np.where(match, scores[match].mean(), scores[~match].mean()))


def _check_scores(name: str, scores: Array, match: np.ndarray) -> None:
    if np.ptp(scores, axis=0).max() < 1e-9:
        raise InputError(
            f"{name} gives every gold item the same scores, so they say nothing. Check its file."
        )
    if len(np.unique(scores.round(9))) <= 2:
        raise InputError(
            f"The scores of {name} take only two values, so they hold no more than a label. "
            "Give its probabilities, or use --machine label."
        )
    spread, centre = _residuals(scores, match).std(), abs(scores.mean())
    if not (1e-3 < spread < MAX_SIGMA and centre < 10 * MEAN_SD):
        raise InputError(
            f"The logits of {name} have a mean of {scores.mean():.3g} and a standard deviation of "
            f"{spread:.3g}, which the priors rule out (σ is below {MAX_SIGMA:g}). Rescale them "
            "and use --logits, or use --machine bins."
        )


def class_shares(prior: Mapping[str, float] | None, classes: Sequence[str]) -> Array:
    """Return the prior probability of each class, from a positive weight for each name."""
    if prior is None:
        return np.full(len(classes), 1 / len(classes))
    at = {class_key(label): place for place, label in enumerate(classes)}
    shares = np.zeros(len(classes))
    for label, weight in prior.items():
        place = at.get(class_key(as_name(label)))
        if place is None:
            raise InputError(
                f"The class prior names {label!r}, which is not a class."
                f"{suggestion(str(label), classes)} The classes are {some(classes)}."
            )
        if shares[place] or not 0 < weight < np.inf:
            raise InputError(f"The class prior must give {label!r} one share, a number above 0.")
        shares[place] = weight
    if not shares.all():
        absent = some(np.array(classes)[shares == 0])
        raise InputError(f"The class prior has no share for {absent}. Give every class one.")
    return np.asarray(shares / shares.sum())
