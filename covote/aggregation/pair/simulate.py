"""Simulated answers, drawn from the model exactly as it is stated."""

from dataclasses import replace

import numpy as np

from covote.aggregation.evidence import NONE
from covote.aggregation.pair.data import TEMPERATURE, PairData
from covote.aggregation.pair.parameters import Parameters


def simulate(
    like: PairData, parameters: Parameters, count: int, rng: np.random.Generator
) -> PairData:
    """Return `count` items, all with gold, from members of the same kinds as those of `like`."""
    truth = rng.choice(like.classes, count, p=like.class_prior)
    rho = parameters.rho[0]
    deviates = rng.normal(size=(2, count, like.classes))
    deviates[1] = rho * deviates[0] + np.sqrt(1 - rho**2) * deviates[1]
    members = []
    for row, member in enumerate(like.members):
        means = np.where(np.eye(like.classes)[truth], parameters.a[row], parameters.b[row])
        scores = means + parameters.sigma[row] * deviates[row]
        level = np.full(count, NONE)
        if member.scores is not None:
            members.append(replace(member, label=scores.argmax(1), level=level, scores=scores))
            continue
        class_probs = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        label = (class_probs / TEMPERATURE + rng.gumbel(size=class_probs.shape)).argmax(axis=1)
        if member.levels:
            felt = (
                class_probs[np.arange(count), label]
                + rng.normal(size=count) / parameters.delta[row]
            )
            level = np.digitize(felt, parameters.edges[row, 1 : member.levels])
        members.append(replace(member, label=label, level=level))
    return replace(like, members=tuple(members), gold=truth)
