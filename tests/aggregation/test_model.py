"""What the panel model promises, on simulated crowds with a known truth."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from covote.aggregation import Panel
from tests.aggregation.crowd import simulate

CLASSES = [f"c{number}" for number in range(5)]


@pytest.fixture(scope="module")
def crowd():
    return simulate(2000)


@pytest.fixture(scope="module")
def panel(crowd):
    return Panel().fit(crowd.votes, crowd.scores)


def unanimous(labels, workers=3):
    rows = [(item, f"w{n}", label) for item, label in labels.items() for n in range(workers)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def test_probabilities_are_honest(crowd):
    panel, hidden = Panel().fit(crowd.votes, crowd.scores, crowd.gold(500)), crowd.truth[500:]
    right = panel.labels_[hidden.index] == hidden
    stated = panel.items_.probability[hidden.index]
    assert stated.mean() == pytest.approx(right.mean(), abs=0.03)
    assert right[stated > 0.95].mean() > 0.97
    assert right[stated < 0.6].mean() < 0.7


def test_ten_copies_of_a_model_count_as_one(crowd, panel):
    copies = pd.concat(crowd.scores.assign(model=f"copy{number}") for number in range(10))
    change = Panel().fit(crowd.votes, copies).probas_ - panel.probas_
    assert change.abs().max(axis=1).mean() < 0.01


@pytest.mark.parametrize("sharpness", [0, 1, 10])
def test_a_useless_model_does_no_harm(crowd, panel, sharpness):
    noise = np.random.default_rng(1).normal(0, sharpness, (len(crowd.scores), len(CLASSES)))
    useless = crowd.scores.assign(model="useless")
    useless[CLASSES] = softmax(noise, axis=1)
    beside = Panel().fit_predict(crowd.votes, pd.concat([crowd.scores, useless]))
    assert crowd.accuracy(beside) > crowd.accuracy(panel.labels_) - 0.005
    alone, without = Panel().fit_predict(crowd.votes, useless), Panel().fit_predict(crowd.votes)
    assert crowd.accuracy(alone) > crowd.accuracy(without) - 0.01


def test_the_crowd_teaches_a_biased_model():
    fair, biased = simulate(2000, votes=1), simulate(2000, votes=1, bias=4)
    model = biased.scores.set_index("item")[CLASSES].idxmax(axis=1)
    accuracy = biased.accuracy(Panel().fit_predict(biased.votes, biased.scores))
    assert accuracy > biased.accuracy(model) + 0.2
    assert accuracy > fair.accuracy(Panel().fit_predict(fair.votes, fair.scores)) - 0.02


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("scored", [False, True])
def test_a_third_of_the_workers_guessing_are_found_and_discounted(classes, scored):
    crowd = simulate(1200, classes, votes=6, guessers=6)
    scores = crowd.scores if scored else None
    panel = Panel().fit(crowd.votes, scores)
    guessers = crowd.skill.index[crowd.skill == 0]
    assert set(panel.workers_.query("guessing").index) == set(guessers)
    honest = Panel().fit_predict(crowd.votes[~crowd.votes.worker.isin(guessers)], scores)
    assert crowd.accuracy(panel.labels_) > crowd.accuracy(honest.reindex(crowd.truth.index)) - 0.01


def test_intervals_cover_the_workers_true_accuracy():
    many = simulate(12_000, workers=60, votes=5)
    right = many.votes.label == many.votes["item"].map(many.truth)
    actual = right.groupby(many.votes.worker).mean()
    few = many.votes.head(1000 * 5)
    workers = Panel().fit(few, many.scores.head(1000)).workers_.loc[actual.index]
    assert actual.between(workers.accuracy_low, workers.accuracy_high).mean() >= 0.9
    assert (workers.accuracy_high - workers.accuracy_low).mean() < 0.28  # 83 known votes give 0.2.


def test_confidence_helps_even_with_blanks(crowd):
    def loss(votes):
        probas = Panel().fit(votes).probas_.stack()
        return -np.log(probas[list(crowd.truth.items())]).mean()

    patchy = crowd.votes.assign(confidence=crowd.votes.confidence.where(crowd.votes.index % 4 > 0))
    assert loss(crowd.votes) < loss(patchy) < loss(crowd.votes.drop(columns="confidence")) - 0.01


def test_votes_in_a_hard_condition_count_for_less(crowd):
    votes = crowd.votes.drop(columns="confidence")
    hard = votes["item"].str[1:].astype(int) % 2 == 0
    random = np.random.default_rng(2)
    lapse = hard & (random.random(len(votes)) < 0.5)
    votes["label"] = votes.label.mask(lapse, random.choice(CLASSES, len(votes)))
    probes = pd.DataFrame({"item": ["clear", "foggy"], "worker": "w0", "label": "c0"})
    votes = pd.concat([votes.assign(condition=hard), probes.assign(condition=[False, True])])
    stated = Panel().fit(votes).probas_["c0"]
    assert stated["clear"] > stated["foggy"] + 0.1


def test_a_class_that_nobody_chose_keeps_its_column_and_can_win(crowd):
    others = crowd.truth[crowd.truth != "c4"]
    votes = crowd.votes[crowd.votes["item"].isin(others.index) & (crowd.votes.label != "c4")]
    panel = Panel().fit(votes, crowd.scores, others.head(200))
    assert panel.probas_.columns.tolist() == CLASSES
    assert (panel.labels_[crowd.truth.index[crowd.truth == "c4"]] == "c4").mean() > 0.3


def test_a_class_that_gold_lacks_still_wins(crowd):
    labels = Panel().fit_predict(crowd.votes, crowd.scores, crowd.truth[crowd.truth != "c4"][:400])
    assert (labels[crowd.truth.index[crowd.truth == "c4"]] == "c4").mean() > 0.85


def test_items_may_lack_votes_or_any_of_the_scores(crowd):
    ids = crowd.truth.index
    scores = {"early": crowd.scores[:1200], "late": crowd.scores[800:1600]}
    scores = {name: table.drop(columns="model") for name, table in scores.items()}
    panel = Panel().fit(crowd.votes[crowd.votes["item"].isin(ids[400:])], scores)
    right = panel.labels_[ids] == crowd.truth
    assert (panel.items_.votes[ids[:400]] == 0).all()
    assert right[:400].mean() > 0.68
    assert right[400:1600].mean() > right[1600:].mean() > 0.8


def test_priority_foretells_what_another_vote_gains():
    crowd = simulate(6000, votes=2)
    first = crowd.votes.groupby("item").head(1)
    before = Panel().fit(first, crowd.scores, crowd.gold(500))
    after = Panel().fit_predict(crowd.votes, crowd.scores, crowd.gold(500))
    ids = crowd.truth.index
    gained = (after[ids] == crowd.truth).astype(int) - (before.labels_[ids] == crowd.truth)
    priority = before.items_.priority[ids]
    assert priority.mean() == pytest.approx(gained.mean(), rel=0.4)
    assert gained[priority > priority.quantile(0.75)].sum() > 0.8 * gained.sum()
    assert priority.between(0, 1 - before.items_.probability[ids] + 1e-6).all()


def test_an_item_that_stays_split_loses_its_priority(crowd):
    def split(item, votes):
        workers = [f"{item}{number}" for number in range(votes)]
        return pd.DataFrame({"item": item, "worker": workers, "label": CLASSES[:2] * (votes // 2)})

    items = Panel().fit(pd.concat([crowd.votes, split("new", 2), split("old", 30)])).items_
    assert items.probability["old"] < 0.75
    assert items.priority["old"] < items.priority["new"] / 4


def test_of_classes_that_tie_the_first_wins():
    votes = pd.DataFrame({"item": "a", "worker": ["x", "y"], "label": ["Zebra", "ant"]})
    for order in (votes, votes[::-1]):
        panel = Panel().fit(order)
        assert panel.labels_["a"] == "ant"
        np.testing.assert_allclose(panel.probas_, 0.5, atol=1e-6)


@pytest.mark.parametrize("workers", [1, 3, 2000])
def test_unanimous_votes_win_with_finite_probabilities(workers):
    labels = {"a": "cat", "b": "dog", "c": "dog"}
    panel = Panel().fit(unanimous(labels, workers))
    assert panel.labels_.to_dict() == labels
    np.testing.assert_allclose(panel.probas_.sum(axis=1), 1)
    assert panel.items_.probability.between(0.5, 1).all()
    assert not panel.workers_.guessing.any()


def test_hundreds_of_classes_and_workers_take_little_memory():
    votes = unanimous({f"i{number}": f"c{number}" for number in range(300)})
    votes["worker"] = np.arange(len(votes)) % 300
    tracemalloc.start()
    labels = Panel().fit_predict(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # A worker × class × class array would take 108 MB.
    assert (labels.str[1:] == labels.index.str[1:]).all()
