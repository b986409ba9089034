"""How often the fast sampler's 95% intervals hold the truth, over many simulated data sets.

    python benchmarks/pair_coverage.py [SETS]

Each set has new parameters, 400 items (a quarter without gold) and 4 to 8 classes.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE
from covote.aggregation.pair.data import Member, PairData
from covote.aggregation.pair.fast import sample_fast
from covote.aggregation.pair.parameters import Parameters
from covote.aggregation.pair.posterior import PairPosterior
from covote.aggregation.pair.simulate import simulate

ITEMS, EMPTY = 400, np.zeros(0, int)
PERSON = Member("human", True, EMPTY, EMPTY, 3)
MODEL = Member("model", False, EMPTY, EMPTY, scores=np.zeros(0))
PAIRS = {
    "human-machine": (PERSON, MODEL),
    "human-human": (PERSON, PERSON),
    "machine-machine": (MODEL, MODEL),
}


def random_set(
    members: tuple[Member, ...], rng: np.random.Generator
) -> tuple[PairData, Parameters]:
    classes = int(rng.integers(4, 9))
    truth = Parameters.fixed(classes)
    truth.rho[:] = rng.uniform(0, 0.8)
    truth.a[:], truth.delta[:] = rng.uniform(1.2, 2.6), rng.uniform(3, 100)
    truth.edges[:, 1:3] = rng.uniform([0.3, 0.5], [0.45, 0.7])
    for row, member in enumerate(members):
        if member.scores is not None:
            truth.sigma[row], truth.b[row] = rng.uniform(1, 3), rng.uniform(-8, -3)
            truth.a[row] = truth.b[row] + truth.sigma[row] * rng.uniform(1, 3)
    data = simulate(PairData(members, EMPTY, np.full(classes, 1 / classes)), truth, ITEMS, rng)
    data.gold[: ITEMS // 4] = NONE
    return data, truth


def main(sets: int) -> None:
    for kind, members in PAIRS.items():
        covered, methods, warned = [], Counter[object](), 0
        for seed in range(sets):
            rng = np.random.default_rng(seed)
            data, truth = random_set(members, rng)
            posterior = sample_fast(data, rng)
            found = posterior.summary([])
            known = PairPosterior(data, truth.flat[None, None], {}, []).summary([])["mean"]
            covered.append(known.between(found["low"], found["high"]))
            methods[posterior.diagnostics["method"]] += 1
            warned += bool(posterior.warnings)
        shares = pd.concat(covered, axis=1).mean(axis=1)
        shares = shares[~shares.index.str.startswith("d_")]  # These follow from the others.
        print(f"{kind}: {shares.mean():.1%} over {sets} simulated sets; {warned} warned")
        print(f"  {dict(methods)}\n  {shares.round(3).to_dict()}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
