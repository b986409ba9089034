"""The reports' claims, against the figures that stand beside them."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from covote.filtering.results import hidden_sentences
from covote.filtering.simulation.report import COMPARED, verdicts


def test_the_verdict_on_the_workers_follows_from_its_intervals():
    rng, met = np.random.default_rng(0), set()
    for _ in range(60):
        counts = rng.integers(1, rng.choice([5, 100]), (2, 3)).astype(float)
        said = hidden_sentences(counts)
        assert f"{counts[1, 0]:.0f} of {counts[1].sum():.0f} wrong proposals" in said
        right, wrong = np.array(re.findall(r"([\d.]+)% to ([\d.]+)%", said), float)
        claim = "right" if right[0] > wrong[1] else "wrong" if right[1] < wrong[0] else None
        assert (f"So they accept {claim} proposals more" if claim else "not yet clear") in said
        met.add(claim)
    assert len(met) == 3
    assert "Too few" in hidden_sentences(np.array([[4.0, 1, 0], [0, 0, 0]]))


def test_the_simulations_verdicts_are_paired_tests_of_the_last_rounds():
    rng, met = np.random.default_rng(0), set()
    for _ in range(20):
        last = {
            method: rng.normal(rng.uniform(0.7, 0.8), 0.02, 5)
            for method in ("expert-only", "paper", "evidence")
        }
        rows = [
            {"method": method, "split": split, "accuracy": accuracy}
            for method, final in last.items()
            for by_split in (rng.random(5), final)
            for split, accuracy in enumerate(by_split)
        ]
        steps = pd.DataFrame(rows).assign(expected_accuracy=0.9, label_accuracy=0.8)
        *compared, calibration = verdicts(steps)
        assert "expected 90.0% of its labels for the pool to be right, and 80.0%" in calibration
        for (method, other), said in zip(COMPARED, compared, strict=True):
            low, high = map(float, re.search(r"interval (\S+) to (\S+)\)", said).groups())
            interval = ttest_rel(100 * last[method], 100 * last[other]).confidence_interval()
            assert (low, high) == pytest.approx(interval, abs=0.051)
            claim = "gave a better" if low > 0 else "gave a worse" if high < 0 else "do not show"
            assert claim in said
            met.add(claim)
    assert len(met) == 3
