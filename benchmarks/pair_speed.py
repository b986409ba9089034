"""CPU time of one fit in each variant of Table S2, on a simulated fold of the paper's size.

    python benchmarks/pair_speed.py

The fold has 1,200 items (300 without gold) and 16 classes. `covote pair` is timed in the default
variant, and the shorter fit that `covote complementarity` pools in all eight.
"""

import time
from dataclasses import replace

import numpy as np

from covote.aggregation.complementarity.fits import fingerprint, run_fit
from covote.aggregation.evidence import NONE
from covote.aggregation.pair.data import Member, PairData
from covote.aggregation.pair.fast import sample_fast
from covote.aggregation.pair.parameters import Parameters
from covote.aggregation.pair.simulate import simulate
from covote.aggregation.pair.variant import Variant, listed_variants

ITEMS, CLASSES, EMPTY = 1200, 16, np.zeros(0, int)


def fold(variant: Variant) -> PairData:
    person = Member("human", True, EMPTY, EMPTY, 3 * variant.confidence)
    model = Member("model", False, EMPTY, EMPTY)
    truth = Parameters.fixed(CLASSES)
    truth.a[:], truth.rho[:], truth.delta[:], truth.edges[:, 1:3] = 2.8, 0.33, 6, (0.22, 0.42)
    if variant.machine == "scores":
        model = replace(model, scores=np.zeros(0))
        truth.a[1], truth.b[1], truth.sigma[1] = -1.5, -8, 2.6
    like = PairData((person, model), EMPTY, np.full(CLASSES, 1 / CLASSES), variant.per_class)
    data = simulate(like, truth, ITEMS, np.random.default_rng(0))
    data.gold[: ITEMS // 4] = NONE
    return data


def main() -> None:
    for run in ("first fit, loading the kernel", "second fit"):
        started = time.process_time()
        sample_fast(fold(Variant()), np.random.default_rng(0))
        print(f"covote pair, {run}: {time.process_time() - started:.1f} s")
    for variant in listed_variants("all"):
        data, started = fold(variant), time.process_time()
        _, fit = run_fit(fingerprint(data, 0), data)
        seconds, rho = time.process_time() - started, np.mean(fit.rho)
        print(f"variant {variant.number}: {seconds:.1f} s, rho {rho:.2f}", *fit.warnings)


if __name__ == "__main__":
    main()
