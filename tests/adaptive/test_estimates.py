from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from covote.adaptive.accuracy import estimate_accuracy
from covote.adaptive.audit import HeldOutPredictions, draw_audit, predict_held_out
from covote.adaptive.replay import replay
from covote.adaptive.subsets import with_votes
from covote.aggregation.evidence import NONE, turns
from covote.aggregation.panel.fit import PanelFit
from tests.aggregation.crowd import simulate


@pytest.fixture(scope="module")
def everything():
    """Six simulated votes on each item, all of which are gold."""
    return simulate(1500, votes=6).evidence()


def quarter_known(everything):
    is_gold = np.arange(len(everything.items)) % 4 == 0
    known = replace(everything, gold=np.where(is_gold, everything.gold, NONE))
    return known, draw_audit(everything.items, is_gold, 1000, seed=0)


def judged(everything, excess, seed, repeats=1, audited=400):
    """The estimate and the truth, where stated log-odds are too high by `excess`."""
    rng, items = np.random.default_rng(seed), len(everything.items)
    stated = rng.beta(6, 1, items // repeats).clip(0.3, 0.99)
    right = (rng.random(len(stated)) < expit(logit(stated) - excess)).repeat(repeats)
    fold = np.where(np.arange(items) < audited, 0, NONE)
    evidence = replace(everything, gold=fold, image=np.arange(items) // repeats)
    predicted = HeldOutPredictions(1 - right, stated.repeat(repeats), np.zeros(items))
    return estimate_accuracy(evidence, fold, predicted), right[audited:].mean()


@pytest.mark.parametrize(("excess", "repeats"), [(0, 1), (0.4, 1), (0.3, 4)])
def test_the_interval_holds_the_accuracy(everything, excess, repeats):
    runs = [judged(everything, excess, seed, repeats) for seed in range(40)]
    assert sum(truth >= found.low for found, truth in runs) >= 35
    assert sum(truth <= found.high for found, truth in runs) >= 35
    assert np.mean([found.high - found.low for found, _ in runs]) < 0.07 * repeats**0.5


def test_the_audit_exposes_a_model_that_is_far_too_sure(everything):
    found, truth = judged(everything, excess=3, seed=0)
    assert truth < 0.45
    assert found.mean == pytest.approx(truth, abs=0.05)


def test_a_small_audit_meets_no_target(everything):
    assert not judged(everything, 0, 0, audited=49)[0].meets(0.5)
    assert judged(everything, 0, 0, audited=50)[0].meets(0.5)


def test_an_image_keeps_its_half_when_gold_is_added():
    images = [f"image{number // 2}" for number in range(400)]
    before = draw_audit(images, np.arange(400) < 100, 1000, seed=0)
    after = draw_audit(images, np.arange(400) < 300, 1000, seed=0)
    assert (before[:100] == after[:100]).all()
    assert (after[::2] == after[1::2]).all()
    assert set(after[:300]) == {0, 1}
    assert (draw_audit(images, np.arange(400) < 300, 60, seed=0) != NONE).sum() == 60


def test_an_audited_item_learns_nothing_from_its_gold_or_its_votes_as_gold(everything):
    known, fold = quarter_known(everything)
    on_gold = known.gold[known.votes.item] != NONE
    honest = predict_held_out(known, fold, on_gold)
    wrong_votes = np.where(fold[known.votes.item] == 0, 0, known.votes.label)
    spoiled = replace(
        known,
        gold=np.where(fold == 0, 0, known.gold),
        votes=replace(known.votes, label=wrong_votes),
    )
    again = predict_held_out(spoiled, fold, on_gold)
    np.testing.assert_array_equal(again.probability[fold == 0], honest.probability[fold == 0])


@pytest.mark.parametrize("with_model", [True, False])
def test_asking_by_priority_beats_asking_evenly(everything, with_model):
    known, fold = quarter_known(everything if with_model else replace(everything, scores=[]))
    count, unknown = 1 if with_model else 2, known.gold == NONE
    rounds = replay(known, fold, np.random.default_rng(0), 0.1, 0.2)
    last = next(one for one in rounds if one.bought.mean() >= 0.85 * count)
    even = with_votes(known, turns(known.votes.item) < count)
    reached = (last.predicted.label == everything.gold)[unknown].mean()
    assert reached > (PanelFit(even).label == everything.gold)[unknown].mean() + 0.01
    assert estimate_accuracy(known, fold, last.predicted).mean == pytest.approx(reached, abs=0.035)


def test_votes_on_hard_items_do_not_pass_for_a_crowd_that_disagrees(everything):
    def agreements(evidence):
        pool = PanelFit(evidence).parameters().pool
        return pool.agreement, pool.usual_agreement

    known, fold = quarter_known(everything)
    seen, usual = agreements(known)
    assert usual == pytest.approx(seen, abs=1e-4)
    rounds = replay(known, fold, np.random.default_rng(0), 0.1, 0.2)
    last = next(one for one in rounds if one.bought.mean() >= 1)
    chosen, corrected = agreements(with_votes(known, last.kept))
    assert chosen < usual - 0.1
    assert abs(corrected - usual) < (usual - chosen) * 0.7
