"""The methods, on simulated features and workers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import (
    ANSWER_TYPES,
    UNKNOWN,
    Dataset,
    Rates,
    hidden_counts,
    right_answers,
)
from covote.filtering.methods.examples import Examples, choose, rivals_of
from covote.filtering.methods.hidden import HiddenQuestions
from covote.filtering.results import label
from covote.filtering.simulation.contest import Contest
from covote.filtering.simulation.workers import SimulatedWorkers
from covote.study.settings.filter import FilterSettings

WORKERS = SimulatedWorkers.accepting(0.8, 0.3)
RATES = WORKERS.rates
SMALL = Dataset(np.eye(5, dtype=np.float32), np.array([0, 1, UNKNOWN, UNKNOWN, UNKNOWN]), 2)


def table(*rows):
    """From (round, picture, proposal, answer), and True for a filler."""
    answers = pd.DataFrame([(*row, False)[:5] for row in rows], columns=list(ANSWER_TYPES)[:5])
    return answers.assign(gold=right_answers(SMALL.labels[answers["picture"]], answers["proposal"]))


def clouds(seed, classes=6, each=90, foreign=0, together=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(classes + foreign), each)
    features = 0.45 * rng.normal(size=(classes + foreign, 24))[truth] + rng.normal(
        size=(len(truth), 24)
    )
    truth[truth >= classes] = UNKNOWN
    return Contest.split(
        features.astype(np.float32),
        truth,
        4,
        replace(WORKERS, together=together),
        FilterSettings(rounds=2),
        rng,
    )


def test_the_paper_accepts_a_majority_and_nothing_else():
    answers = table(
        *[(1, 2, 1, say) for say in ("agree", "agree", "disagree")],
        *[(1, 3, 1, say) for say in ("agree", "unsure", "disagree")],
        (1, 4, 0, "agree", True),
        (1, 0, 1, "agree"),  # a hidden question cannot overrule the expert
    )
    assert paper.labels(SMALL, answers, FilterSettings()).tolist() == [0, 1, 1, UNKNOWN, UNKNOWN]


@pytest.mark.parametrize(("returned", "kept", "asked"), [(False, 1, 1), (True, UNKNOWN, 3)])
def test_an_agreed_picture_may_return_to_the_pool(returned, kept, asked):
    settings = FilterSettings(return_agreed=returned)
    given = paper.labels(SMALL, table((1, 2, 1, "agree"), (2, 3, 0, "agree")), settings)
    assert given[2:].tolist() == [kept, 0, UNKNOWN]
    queue = paper.queue(SMALL, given, np.zeros((5, 2)), settings, np.random.default_rng(0))
    assert queue.wanted == asked


@pytest.mark.parametrize(("temperature", "asked"), [(1, {2, 4}), (2, {4})])
def test_the_paper_asks_above_the_threshold(temperature, asked):
    logits = np.log([[1, 1], [1, 1], [4, 1], [1.5, 1], [1, 9]])  # 0.8, 0.6 and 0.9 in the pool
    settings = FilterSettings(threshold=0.7, temperature=temperature)
    queue = paper.queue(SMALL, SMALL.labels, logits, settings, np.random.default_rng(0))
    assert set(queue.pictures[: queue.wanted]) == asked


def test_answers_multiply_the_odds_of_their_proposal():
    rates = Rates(np.array([0.8, 0.1, 0.1]), np.array([0.2, 0.7, 0.1]))
    answers = table(
        (1, 2, 1, "agree"), (2, 2, 1, "agree"), (1, 3, 0, "disagree"), (1, 4, 0, "unsure")
    )
    odds = np.exp(evidence.log_likelihoods(SMALL, answers, rates))
    np.testing.assert_allclose(odds[2:], [[1, 16, 1], [1 / 7, 1, 1], [1, 1, 1]])


def test_the_rates_come_from_hidden_questions_alone():
    answers = table((1, 0, 0, "agree"), (1, 1, 0, "agree"), (1, 1, 0, "unsure"), (1, 2, 0, "agree"))
    assert hidden_counts(answers).tolist() == [[1, 0, 0], [1, 0, 1]]
    contest = clouds(0)
    probes = HiddenQuestions.of(contest.dataset).draw(4000, contest.rng)
    learnt = Rates.learnt(hidden_counts(contest.ask(1, *probes)))
    np.testing.assert_allclose([learnt.right, learnt.wrong], [RATES.right, RATES.wrong], atol=0.03)


def test_an_answer_is_worth_most_where_the_proposal_is_in_doubt():
    perfect = np.array([1.0, 0, 0]), np.array([0, 1.0, 0])
    worth = evidence.information(np.array([0, 0.5, 1]), *perfect)
    np.testing.assert_allclose(worth, [0, np.log(2), 0])
    guessers = RATES.right, RATES.right
    np.testing.assert_allclose(evidence.information(np.array([0.3]), *guessers), 0, atol=1e-12)


def asked_twice(contest):
    dataset = contest.dataset
    answers = contest.ask(0, *HiddenQuestions.of(dataset).draw(200, contest.rng))
    for number in (1, 2):
        proposals = evidence.infer(dataset, answers).probabilities[dataset.pool].argmax(axis=1)
        answers = pd.concat([answers, contest.ask(number, dataset.pool, proposals)])
    return evidence.infer(dataset, answers).probabilities[dataset.pool], contest.truth[dataset.pool]


def test_the_probabilities_are_honest():
    posterior, truth = map(
        np.concatenate, zip(*(asked_twice(clouds(n)) for n in (0, 1)), strict=True)
    )
    assert posterior.max(1).mean() == pytest.approx((posterior.argmax(1) == truth).mean(), abs=0.06)


def asked_six_times(contest):
    dataset = contest.dataset
    answers = [contest.ask(0, *HiddenQuestions.of(dataset).draw(60, contest.rng))]
    proposals = evidence.infer(dataset, answers[0]).probabilities[dataset.pool].argmax(axis=1)
    answers += [contest.ask(1, dataset.pool, proposals) for _ in range(6)]
    return evidence.infer(dataset, pd.concat(answers))


def test_the_probabilities_stay_honest_when_workers_err_together(monkeypatch):
    def overconfidence(contest):
        found, pool = asked_six_times(contest), contest.dataset.pool
        labelled = found.probabilities[pool]
        return labelled.max(1).mean() - (labelled.argmax(1) == contest.truth[pool]).mean()

    assert np.mean([overconfidence(clouds(n, together=0.9)) for n in (0, 1)]) < 0.05
    monkeypatch.setattr(evidence, "CORRELATIONS", np.zeros(1))
    assert np.mean([overconfidence(clouds(n, together=0.9)) for n in (0, 1)]) > 0.1


def test_the_correlation_is_learnt():
    assert asked_six_times(clouds(0)).rates.correlation < 0.2
    assert asked_six_times(clouds(0, together=0.9)).rates.correlation > 0.8


@pytest.mark.parametrize("correlation", [0.3, 0.9])
def test_erring_together_changes_what_repeats_say_and_not_the_rates(correlation):
    rates = Rates(np.array([0.8, 0.1, 0.1]), np.array([0.2, 0.7, 0.1]), correlation)
    answers = table((1, 2, 1, "agree"), (1, 3, 1, "agree"), (2, 3, 1, "agree"))
    once, twice = np.exp(evidence.log_likelihoods(SMALL, answers, rates))[2:4, 1]
    assert once == pytest.approx(4, rel=0.02)
    assert once < twice < 12
    alike = evidence.LabelPosterior(np.tile([0.4, 0.6], (5, 1)), rates)
    assert evidence.queue(SMALL, answers, alike).pictures.tolist() == [4, 2, 3]


@pytest.mark.parametrize("together", [0, 1])
def test_simulated_workers_keep_their_rates_however_alike_they_answer(together):
    workers, rng = replace(WORKERS, together=together), np.random.default_rng(0)
    right, bias = np.arange(8000) < 4000, rng.random(8000)
    first, second = (workers.answer(right, bias, rng) == 0 for _ in range(2))
    np.testing.assert_allclose([first[right].mean(), first[~right].mean()], [0.8, 0.3], atol=0.02)
    assert np.corrcoef(first[right], second[right])[0, 1] == pytest.approx(together, abs=0.05)


def test_a_class_that_workers_rejected_is_not_delivered():
    contest = clouds(0)
    dataset, pool = contest.dataset, contest.dataset.pool
    hidden = contest.ask(0, *HiddenQuestions.of(dataset).draw(200, contest.rng))
    before = evidence.infer(dataset, hidden).probabilities
    doubtful = pool[np.argsort(before[pool].max(axis=1))[:10]]
    proposed = before[doubtful].argmax(axis=1)
    rejected = contest.ask(1, doubtful, proposed).assign(answer="disagree")
    answers = pd.concat([hidden, rejected, rejected], ignore_index=True)
    labels = label(dataset, answers, evidence.infer(dataset, answers)).loc[doubtful]
    assert (labels["label"] != proposed).all()
    assert set(labels["source"]) == {"model"}


def test_foreign_pictures_weigh_less():
    posterior, truth = asked_twice(clouds(0, foreign=4))
    weights = posterior.sum(axis=1)
    assert weights[truth == UNKNOWN].mean() < weights[truth != UNKNOWN].mean() - 0.1


def test_both_methods_gain_and_evidence_takes_no_more_answers():
    last = {step.method: step for step in clouds(0).run(100)}
    for method in ("paper", "evidence"):
        assert last[method].accuracy > last["expert-only"].accuracy + 0.02
    assert 0 < last["evidence"].answers <= last["paper"].answers


def test_a_split_keeps_its_test_pictures_apart():
    contest = clouds(0, foreign=1)
    taught, tested = (
        {row.tobytes() for row in one.features} for one in (contest.dataset, contest.test)
    )
    assert (len(taught), len(tested), len(taught & tested)) == (450, 180, 0)
    assert UNKNOWN not in contest.test.labels


@pytest.mark.parametrize(
    ("way", "chosen"), [("highest", [4, 0, 2]), ("lowest", [1, 3, 2]), ("diverse", [4, 2, 1])]
)
def test_examples_are_chosen_by_their_probability(way, chosen):
    fit = np.array([0.8, 0.1, 0.5, 0.3, 0.9])
    assert choose(np.arange(5), fit, way, 3, np.random.default_rng(0)).tolist() == chosen


def test_group_b_has_the_next_classes_and_repeats_them_only_if_they_are_few():
    assert rivals_of(1, np.array([0.1, 0.4, 0.05, 0.3, 0.15]), 3) == [3, 4, 0]
    labels = np.repeat([0, 1, 2, 3], 3)
    examples = Examples(labels, np.zeros(12), FilterSettings(), np.random.default_rng(0))
    for rivals, shown in (([3, 1, 2], [3, 1, 2]), ([2, 1], [2, 1, 2]), ([1], [1, 1, 1])):
        group = examples.group_b(rivals)
        assert labels[group].tolist() == shown
        assert len(set(group)) == 3
