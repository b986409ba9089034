"""`covote behaviour`, on simulated tables."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.behaviour_intervals import DESIGNS, error_rates
from covote.aggregation.behaviour import intervals, wording
from covote.aggregation.behaviour.analysis import analyse
from covote.aggregation.behaviour.consistency import consistency
from covote.aggregation.behaviour.experiment import prepare
from covote.aggregation.behaviour.intervals import Sample
from covote.aggregation.behaviour.performance import differences, performance
from covote.aggregation.behaviour.reliance import reliance
from covote.aggregation.behaviour.report import source_findings
from covote.aggregation.behaviour.sources import compare_sources
from covote.core.errors import InputError
from tests.aggregation.experiments import CLASSES, experiment
from tests.aggregation.tables import read, saved

pytestmark = pytest.mark.usefixtures("in_scratch")


def prepared(votes, scores=None, gold=None, **options):
    return prepare(read(votes, scores, gold, every_trial=True, **options))


def one(table, **wanted):
    [row] = wording.rows_of(table, **wanted)
    return row


def test_the_command_writes_a_report_whose_words_are_its_tables(covote):
    votes, scores = experiment(("alone", "advised"), people=4, items=24)
    votes = votes.drop(columns=["condition", "choice_ms"]).replace("alone", "<b>=1+1")
    saved("v.csv", votes), saved("s.csv", scores)
    said = covote("behaviour", "v.csv", "--scores", "s.csv", "--out", "out").out
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "SIMULATED" in said
    assert "Simulated data" in page
    assert "<b>=1" not in page
    rates = pd.read_csv("out/performance.csv").query("group == 'advised'").set_index("measure")
    own = votes.query("group == 'advised'")
    assert rates["estimate"]["accuracy"] == pytest.approx(own["correct"].mean())
    final = (own["final_label"] == own["truth"]).mean()
    assert f"and {final:.1%} (" in said
    assert said.count("after the advice") == 1
    assert set(rates["simulated"]) == {1}
    figures = {f"figures/{path.name}" for path in Path("out/figures").iterdir()}
    assert figures == set(re.findall(r"figures/[\w-]+\.svg", page))
    assert all("(simulated)" in Path("out", name).read_text("utf-8") for name in figures)


def test_one_person_and_nothing_but_gold_still_get_a_report(covote):
    saved("v.csv", "item,worker,label\na,al,cat\nb,al,dog\nc,al,dog\n")
    assert "--gold" in covote("behaviour", "v.csv", "--out", "out", code=2).err
    saved("g.csv", "item,label\na,cat\nb,cat\n")
    said = covote("behaviour", "v.csv", "--gold", "g.csv", "--out", "out").out
    assert "1 person answered 50.0% (too few people or pictures for an interval) of 2" in said
    assert "Left out 1 trial whose true class is unknown" in said
    assert (
        "nan" not in re.sub(r'src="[^"]*"', "", Path("out/report.html").read_text("utf-8")).split()
    )


@pytest.mark.parametrize(
    "design", ["5 people a group, 100 items", "50 people, 10 items that favour a group"]
)
def test_intervals_exclude_the_truth_about_one_time_in_twenty(design):
    assert all(0.015 < rate < 0.09 for rate in error_rates(DESIGNS[design], 400).values())


def test_where_only_people_differ_the_interval_is_welchs():
    first, second = np.array([1.0, 2, 4, 9]), np.array([3.0, 3.5, 5, 4, 4.2])
    samples = [
        Sample(
            np.repeat(means, 50),
            np.repeat(np.arange(len(means)), 50) + start,
            np.tile(np.arange(50), len(means)),
        )
        for means, start in ((first, 0), (second, 10))
    ]
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert intervals.difference(*samples)[1:] == pytest.approx(tuple(expected))


def test_known_reliance_is_recovered_whether_advice_comes_before_or_after():
    table = reliance(prepared(*experiment(people=20, items=120, reliance=(0.2, 0.7))))
    for group, measure in (("advised", "switched"), ("primed", "taken")):
        for advice, chance in (("wrong", 0.2), ("right", 0.7)):
            row = one(table, group=group, measure=measure, advice=advice, by="")
            assert row["low"] < chance < row["high"] < row["low"] + 0.25
    by_rating = wording.rows_of(table, group="advised", advice="any", by="own confidence")
    assert [row["level"] for row in by_rating] == ["low", "medium", "high"]
    everything = one(table, group="advised", advice="any", by="")["trials"]
    for by in ("own confidence", "model's probability", "condition"):
        rows = wording.rows_of(table, group="advised", advice="any", by=by)
        assert sum(row["trials"] for row in rows) == everything


def kappa(first, second):
    first, second = first.align(second, join="inner")
    expected = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return ((first == second).mean() - expected) / (1 - expected)


def test_error_consistency_equals_a_direct_calculation():
    votes, scores = experiment(["alone"], people=5, items=80)
    votes = votes.sample(frac=0.9, random_state=0)
    other = scores.assign(model="other", ash=scores["elm"], elm=scores["ash"])
    found = consistency(prepared(votes, pd.concat([scores, other])))
    truth = votes.groupby("item")["truth"].first()
    net, rival = (
        own.set_index("item")[CLASSES].idxmax(axis=1).reindex(truth.index) == truth
        for own in (scores, other)
    )
    for condition, own in [("", votes), *votes.groupby("condition")]:
        people = [rows.set_index("item")["correct"] == 1 for _, rows in own.groupby("worker")]
        items = own["item"].unique()
        expected = {
            ("among people", ""): np.mean([kappa(*pair) for pair in combinations(people, 2)]),
            ("people and model", "net"): np.mean([kappa(person, net) for person in people]),
            ("among models", "net"): kappa(net[items], rival[items]),
        }
        for (kind, model), value in expected.items():
            row = one(found.means, kind=kind, model=model, condition=condition)
            assert row["estimate"] == pytest.approx(value)
            assert row["low"] < value < row["high"]
    assert len(found.pairs) == 10 + 2 * 5 + 1


def test_people_who_err_independently_have_no_consistency():
    votes, _ = experiment(["alone"], people=6, items=400)
    votes["label"] = np.random.default_rng(0).choice(CLASSES, len(votes))
    row = one(consistency(prepared(votes)).means, condition="")
    assert -0.1 < row["low"] < 0 < row["high"] < 0.1


def test_a_crowd_whose_pairs_share_few_items_has_the_same_consistency():
    votes, _ = experiment(["alone"], people=60, items=200)
    full, sparse = (
        one(consistency(prepared(own)).means, condition="")
        for own in (votes, votes.sample(frac=0.2, random_state=0))
    )
    assert (full["method"], sparse["method"]) == ("mean of pairs", "pooled")
    assert sparse["low"] < full["estimate"] < sparse["high"] < sparse["low"] + 0.12


def test_the_combination_hears_one_person_and_never_the_truth():
    """Together these people know every class. One of them and a useless model do not."""
    votes, scores = experiment(["alone"], people=15, items=80)
    scores[CLASSES] = np.random.default_rng(0).dirichlet(np.ones(4), len(scores))
    table = compare_sources(prepared(votes, scores)).accuracy.set_index("source")["estimate"]
    assert table["combination"] == pytest.approx(table["people alone"], abs=0.04)


def test_the_combination_gains_from_a_model_that_is_known_only_by_its_advice():
    votes, _ = experiment(["advised"], people=8, items=120, reliance=0)
    found = compare_sources(prepared(votes))
    assert one(found.comparisons, source="advised people", baseline="people alone")["estimate"] == 0
    assert one(found.comparisons, source="advised people", baseline="combination")["high"] < 0
    assert "only its top class and its probability" in found.notes[0]


def test_abstentions_and_missed_deadlines_are_wrong_and_are_no_votes():
    votes, _ = experiment(["brief"], people=2, items=10)
    votes = votes.assign(label=votes["truth"])
    votes.loc[0, "label"] = "can't tell"
    votes.loc[[1, 11], ["label", "counted", "reason"]] = "", 0, "timeout"
    gone = votes.tail(10).assign(worker="gone", counted=0)
    votes = pd.concat([votes, gone.replace({"reason": {"": "unfinished"}})])
    table = performance(prepared(votes))
    assert one(table, measure="accuracy", condition="")["estimate"] == 17 / 20
    assert one(table, measure="unanswered", condition="")["estimate"] == 3 / 20
    assert len(read(votes).votes) == 17


def test_another_laboratorys_table_needs_only_its_groups_named():
    votes, _ = experiment(["alone", "brief"])
    names = {"item": "Stimulus", "worker": "Participant", "label": "Response", "group": "Condition"}
    names |= {"truth": "Correct Answer", "choice_ms": "Reaction Time (ms)"}
    table = votes[list(names)].rename(columns=names)
    found = prepared(table, group="Condition")
    expected = np.exp(np.log(votes["choice_ms"] / 1000).groupby(votes["group"]).mean())
    assert one(performance(found), group="brief", measure="time")["estimate"] == pytest.approx(
        expected["brief"]
    )
    assert one(differences(found), measure="time")["estimate"] == pytest.approx(
        expected["brief"] / expected["alone"]
    )


def test_trials_that_were_shown_differently_are_never_one_group():
    votes, _ = experiment(people=2, items=8)
    assert prepared(votes.drop(columns="group")).groups == [
        "free viewing, no advice",
        "free viewing, advice after",
        "free viewing, advice before",
        "200 ms, mask 200 ms",
    ]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("advice", "okk", r"row 2: no vote, score or gold label has the class 'okk'"),
        ("final_label", "okk", r"row 2: .* 'okk' of final_label"),
        ("advice_when", "during", r"row 2: advice_when is 'during'"),
        ("choice_ms", "fast", r"row 2: choice_ms is 'fast'"),
        ("advice_probability", "7", r"row 2: advice_probability is no probability"),
    ],
)
def test_a_faulty_cell_is_named(column, cell, message):
    votes = experiment(["advised"], people=2, items=8)[0].astype(str)
    votes.loc[0, column] = cell
    with pytest.raises(InputError, match=message):
        prepared(votes)


FIGURE = re.compile(
    r"([+−]?[\d.]+)(?:%| points| times as long)? \(([+−]?[\d.]+)%? to ([+−]?[\d.]+)%?\)"
)


def check(sentence, row, factor, more, less, neutral=0):
    """The last figure in the sentence is the row's, and its claim is what that figure shows."""
    printed = [float(text.replace("−", "-")) for text in FIGURE.findall(sentence)[-1]]
    values = [row[name] * factor for name in ("estimate", "low", "high")]
    assert printed == pytest.approx(values, abs=0.0501 if factor == 100 else 0.00501), sentence
    is_open = "do not show whether" in sentence
    assert is_open == (printed[1] <= neutral <= printed[2]), sentence
    if not is_open:
        assert (more in sentence, less in sentence) == (printed[1] > neutral, printed[2] < neutral)
    return "open" if is_open else printed[1] > neutral


def test_every_claim_follows_from_the_figure_beside_it():
    rng, seen = np.random.default_rng(0), set()
    sources = [
        {"group": "g", "model": "net", "source": name, "estimate": 0.5, "low": 0.4, "high": 0.6}
        for name in ("people alone", "combination")
    ]
    for _ in range(500):
        low, estimate, high = np.sort(rng.normal(0, 10.0 ** rng.integers(-5, 0), 3))
        row = {"estimate": estimate, "low": low, "high": high, "group": "g", "model": "net"}
        pair = row | {"source": "combination", "baseline": "people alone"}
        said = wording.source_sentences(sources, [pair])[0]
        seen.add(check(said, row, 100, "more accurate", "less accurate"))
        said = wording.consistency_sentence(row | {"kind": "among people"}, [])
        check(said, row, 1, "more often", "less often")
        for measure, (_, unit, more, less) in wording.MEASURES.items():
            own = pair | {"measure": measure}
            if unit == "ratio":
                own |= {name: np.exp(row[name]) for name in ("estimate", "low", "high")}
            said = wording.difference_sentence(own, False)
            check(said, own, 100 if unit == "points" else 1, more, less, int(unit == "ratio"))
    assert seen == {"open", True, False}


@pytest.mark.parametrize("seed", range(2))
def test_a_random_experiments_sentences_are_about_its_rows(seed):
    rng = np.random.default_rng(seed)
    groups = ["alone", "advised", "primed"]
    votes, scores = experiment(groups, rng.integers(3, 7), 28, rng.uniform(0.1, 0.9, 2), seed)
    analysis = analyse(read(votes, scores, every_trial=True))
    for sources, sentences in source_findings(analysis):
        group = sources[0]["group"]
        for row in sources:
            assert (
                f"{row['estimate']:.1%} ({row['low']:.1%} to {row['high']:.1%}) for" in sentences[1]
            )
        if group == "alone":
            best = max(sources[:2], key=lambda row: row["estimate"])["source"]
            lead = one(analysis.comparisons, group=group, source="combination", baseline=best)
        else:
            lead = one(analysis.comparisons, group=group, baseline="combination")
        check(sentences[0], lead, 100, "more accurate", "less accurate")
    gap = one(analysis.reliance, advice="right less wrong")
    said = wording.reliance_sentences(analysis.reliance, "advised")
    check(said[-1], gap, 100, "more often", "less often")
    own = votes.query("group == 'advised' and label != advice")
    assert f"in {(own['final_label'] == own['advice']).mean():.1%} (" in said[0]
    assert f"of the {len(own)} trials" in said[0]
    taken = one(analysis.reliance, measure="taken", advice="any")
    said = wording.reliance_sentences(analysis.reliance, "primed")
    check(said[-1], taken, 100, "less often", "more often")
