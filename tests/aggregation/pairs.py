"""Simulated pairs with known parameters, as the model's data and as users' tables."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from covote.aggregation.evidence import NONE
from covote.aggregation.pair.data import Member, PairData
from covote.aggregation.pair.parameters import Parameters
from covote.aggregation.pair.simulate import simulate

EMPTY = np.zeros(0, int)
KINDS = {
    "rated": Member("human", True, EMPTY, EMPTY, 3),
    "unrated": Member("human", True, EMPTY, EMPTY),
    "scores": Member("net", False, EMPTY, EMPTY, scores=np.zeros(0)),
    "label": Member("net", False, EMPTY, EMPTY),
    "bins": Member("net", False, EMPTY, EMPTY, 3),
}


def simulated_pair(kinds, items, classes=4, *, rho=0.4, per_class=False, hidden=0, seed=0):
    """Return the data, with the gold of the first `hidden` items unknown, and the parameters."""
    members = tuple(KINDS[kind] for kind in kinds.split())
    truth = Parameters.fixed(classes)
    truth.rho[:] = rho
    for row, member in enumerate(members):
        if member.scores is None:
            truth.a[row] = 1.6 if member.person else 2.0
        else:
            truth.a[row], truth.b[row], truth.sigma[row] = -0.5 - row, -4, 1.5 + row / 2
        if member.levels:
            truth.delta[row], truth.edges[row, 1:3] = 10, (0.45, 0.65)
        if per_class:
            truth.a[row] += np.linspace(-0.5, 0.5, classes)
            truth.b[row] += np.linspace(0.3, -0.3, classes)
    like = PairData(members, EMPTY, np.full(classes, 1 / classes), per_class)
    data = simulate(like, truth, items, np.random.default_rng(seed))
    data.gold[:hidden] = NONE
    return data, truth


def study(
    items=160,
    *,
    people=2,
    models=("net", "other"),
    conditions=("",),
    rho=(0.1, 0.8, 0.8),
    d=(1.6, 1.6),
    classes=("ant", "bee", "cat", "dog"),
    seed=0,
):
    """Return votes, scores and gold. `rho` is for human-machine, human-human, machine-machine."""
    rng = np.random.default_rng(seed)
    names, person = np.array(classes), np.arange(people + len(models)) < people
    correlation = np.where(person[:, None] != person, rho[0], np.where(person, *rho[1:]))
    np.fill_diagonal(correlation, 1)
    truth = np.arange(items) % len(names)
    votes, scores, gold = [], [], []
    for step, condition in enumerate(conditions):
        ids = [f"i{number}{condition and '_'}{condition}" for number in range(items)]
        noise = (
            rng.normal(size=(items, len(names), len(person))) @ np.linalg.cholesky(correlation).T
        )
        seen = noise + np.eye(len(names))[truth, :, None] * np.where(person, *d) * 0.7**step
        place = {"condition": condition, "image": range(items)} if condition else {}
        for at in range(people):
            belief = softmax(seen[..., at], axis=1)
            label = (belief / 0.05 + rng.gumbel(size=belief.shape)).argmax(axis=1)
            felt = belief[range(items), label] + rng.normal(size=items) / 8
            rating = np.array(["low", "medium", "high"])[np.digitize(felt, [0.45, 0.65])]
            answers = {"item": ids, "worker": f"w{at}", "label": names[label], "confidence": rating}
            votes.append(pd.DataFrame(answers | place))
        for at, model in enumerate(models, people):
            table = pd.DataFrame(softmax(2 * seen[..., at], axis=1), columns=names)
            scores.append(table.assign(item=ids, model=model))
        gold.append(pd.DataFrame({"item": ids, "label": names[truth]}))
    return tuple(pd.concat(tables, ignore_index=True) for tables in (votes, scores, gold))


def saved(folder, tables):
    """Write a study's tables, and return the arguments that name them."""
    paths = [folder / f"{name}.csv" for name in ("votes", "scores", "gold")]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    return [paths[0], "--scores", paths[1], "--gold", paths[2]]
