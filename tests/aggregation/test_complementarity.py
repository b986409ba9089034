"""`covote complementarity`, on simulated studies whose answer is known."""

from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy import stats

from covote.aggregation.complementarity import workers
from covote.aggregation.complementarity.design import Comparison
from covote.aggregation.complementarity.figures.zone import marks
from covote.aggregation.complementarity.fits import Fit
from covote.aggregation.complementarity.models import by_level
from covote.aggregation.complementarity.plan import FitSchedule
from covote.aggregation.complementarity.results import KINDS, Results
from covote.aggregation.complementarity.verdict import doubts, verdicts
from covote.aggregation.pair.variant import Variant, listed_variants
from covote.aggregation.proportions import (
    log_bayes_factor,
    mean_lead,
    with_accuracy,
)
from covote.aggregation.reading import Table, gather
from tests.aggregation.pairs import saved, study

QUICK = ["--no-confidence", "--no-class-table", "--no-report"]
ONE_CORE = ["--jobs", 1]


def designed(votes, scores, gold, **settings):
    evidence = gather(Table(votes, "votes"), [Table(scores, "scores")], [Table(gold, "gold")])
    return Comparison(evidence, **settings)


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def test_the_papers_design_has_its_492_data_sets():
    models = [f"{net}@{level}" for net in "abcde" for level in ("untuned", "epoch-1", "epoch-10")]
    tables = study(16, people=7, models=models, conditions=["80", "95", "110", "125"])
    design = designed(*tables)
    kinds = Counter(data_set.kind for data_set in design.data_sets())
    assert kinds == {"human-human": 12, "human-machine": 360, "machine-machine": 120}
    assert list(design.conditions) == ["80", "95", "110", "125"]
    across = designed(*tables, grouped=False, people=1).data_sets()
    assert len(across) == 4 * (15 + 15 * 14 / 2)


def test_levels_run_from_the_least_tuned():
    names = ["a@epoch-10", "a@epoch-2", "b@untuned", "a@partial", "a@untuned"]
    assert list(by_level(names)) == ["untuned", "partial", "epoch-2", "epoch-10"]
    assert list(by_level(["hai_epoch10:vgg19", "hai_baseline:vgg19"])) == [
        "hai_baseline",
        "hai_epoch10",
    ]


def test_folds_keep_an_image_together_balance_classes_and_hide_their_gold():
    design = designed(*study(64, conditions=["1", "2"]))
    items = pd.DataFrame({"image": design.evidence.image, "fold": design.fold})
    assert (items.groupby("image").fold.nunique() == 1).all()
    assert (pd.crosstab(design.fold, design.evidence.gold) == 8).all(axis=None)
    plan = FitSchedule(design, [Variant()], by_class=False)
    folds = plan.jobs[:4]
    assert sorted(np.concatenate([job.held_out for job in folds])) == list(design.conditions["1"])
    assert [len(plan.pending[job.key]().known) for job in folds] == [48] * 4


def test_variants_that_see_the_same_data_share_a_fit():
    plan = FitSchedule(designed(*study()), listed_variants("all"), by_class=False)
    # Two people ignore the models' output, and two models ignore confidence.
    assert (len(plan.jobs), len(plan.pending)) == (4 * 8 * 6, 4 * (8 * 4 + 4 + 4))
    votes, scores, gold = study()
    unrated = FitSchedule(
        designed(votes.drop(columns="confidence"), scores, gold), listed_variants("all")
    )
    assert [variant.number for variant in unrated.variants] == [3, 4, 7, 8]


def test_a_useless_model_is_left_out_with_a_warning():
    votes, scores, gold = study()
    scores.loc[scores.model == "other", ["ant", "bee", "cat", "dog"]] = 0.25
    plan = FitSchedule(designed(votes, scores, gold), [Variant()])
    assert {name for job in plan.jobs for name in job.data_set.models} == {"net"}
    assert "leaves out 3 of 6 data sets" in plan.doubts[0]


def test_a_hybrid_whose_members_err_apart_wins(covote, tmp_path, page):
    models, classes = ["<b>net</b>@../1", "_other@../1"], ["<i>a", "=b", "$c$", "d"]
    tables = study(240, models=models, classes=classes, conditions=["8", "10"], rho=(0, 0.9, 0.9))
    out = tmp_path / "out"
    flags = [*saved(tmp_path, tables), "--no-confidence", *ONE_CORE, "--out", out]
    assert (
        "Yes: a person with a model beats two people and two models"
        in covote("complementarity", *flags).out
    )

    pairs = pd.read_csv(out / "pairs.csv").groupby("pair").rho.mean()
    np.testing.assert_allclose(pairs[["human-machine", "human-human"]], [0, 0.9], atol=0.12)
    votes, _, gold = tables
    right = votes.label == votes["item"].map(gold.set_index("item").label)
    people = pd.read_csv(out / "accuracy.csv").query("classifier == 'human'")
    assert people.correct.tolist() == right.groupby(votes.condition, sort=False).sum().tolist()
    d_h = pd.read_csv(out / "classes.csv").groupby("condition").d_h.mean()
    np.testing.assert_allclose(d_h, [1.6, 1.6 * 0.7], atol=0.25)
    figures = list((out / "figures").iterdir())
    assert len(figures) == 7
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)
    assert "_other" in (out / "figures/accuracy.svg").read_text(encoding="utf-8")

    page.goto((out / "report.html").as_uri())
    assert page.locator(".lead").inner_text().startswith("Yes")
    assert "no better than one" in page.locator(".lead + ul").inner_text()
    assert page.locator("img").evaluate_all("all => all.filter(i => i.naturalWidth).length") == 7
    assert page.locator("th b, h3 b, td i").count() == 0


def made_up_results(design, rng):
    """Results whose fits are right at random rates, and of which the last has a warning."""
    plan, fits = FitSchedule(design, [Variant()], by_class=False), {}
    rates = dict(zip(KINDS, rng.uniform(0.5, 0.9, 3), strict=True))
    for job in plan.jobs:
        wrong = rng.random(len(job.held_out)) > rates[job.data_set.kind]
        label = (design.evidence.gold[job.held_out] + wrong) % 4
        fits[job.key] = Fit(label.tolist(), [0.3], {}, {}, ["Rough."] * (job is plan.jobs[-1]))
    return Results(plan, fits)


def test_every_mark_and_headline_follows_from_the_intervals_in_the_table():
    design, seen = designed(*study(80, conditions=["8", "10"])), set()

    def expected(rows):
        return "Yes" if (rows.low > 0).all() else "No" if (rows.high < 0).any() else "Undecided"

    for seed in range(12):
        results = made_up_results(design, np.random.default_rng(seed))
        table = results.comparisons.set_index(["model", "condition"]).sort_index()
        assert verdicts(results)[0].headline.startswith(expected(table.loc["", ""]))
        found = marks(results, "")
        assert len(found) == 4
        for mark in found:
            assert mark.answer == expected(table.loc[mark.model, mark.condition])
            seen.add(mark.answer)
    assert seen == {"Yes", "No", "Undecided"}


def test_a_warning_names_its_pairs():
    design = designed(*study(60, conditions=["8"]))
    assert doubts(made_up_results(design, np.random.default_rng(0))) == [
        "For human 1 with human 2 in condition 8; human 1 with net in condition 8, and 4 other "
        "pairs: With only 45 gold items, the fit leans on its priors.",
        "For net with other in condition 8: Rough.",
    ]


def test_a_weak_person_loses_to_two_models(covote, tmp_path):
    tables = study(300, people=1, d=(0.1, 1.4), rho=(0, 0, 0))
    flags = [*saved(tmp_path, tables), *QUICK, *ONE_CORE, "--out", tmp_path / "out"]
    run = covote("complementarity", *flags)
    assert "No: a person with a model loses to two models." in run.out
    assert "too few items have a second vote" in run.out
    assert "no better than one" not in run.out


def test_a_lone_hybrid_gets_a_report_of_each_variant_and_no_verdict(covote, tmp_path):
    votes, scores, gold = study(60, people=1, models=["net"])
    flags = [*saved(tmp_path, (votes.drop(columns="confidence"), scores, gold)), *ONE_CORE]
    covote("complementarity", *flags, "--variants", "8", "--no-class-table", "--out", tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Undecided: a person with a model has no pair to be compared with" in report
    assert "no two models could be paired" in report
    assert "Every pair in variant 8" in report
    assert "--ignore-levels" not in report


def test_models_that_only_their_levels_keep_apart_get_a_hint():
    tables = study(60, people=1, models=["plain", "tuned@epoch-3"])
    assert "--ignore-levels pairs them" in designed(*tables).notes[-1]
    assert "--ignore-levels" not in " ".join(designed(*tables, grouped=False).notes)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The folder for one whole run on one core, which the first test to need it makes."""
    return tmp_path_factory.mktemp("whole") / "first"


@pytest.fixture
def small(covote, tmp_path, first):
    """The command on a small study."""
    flags = [*saved(tmp_path, study(60, people=1)), *QUICK]

    def run(name, *more):
        return covote("complementarity", *flags, *more, "--out", tmp_path / name)

    if not first.exists():
        covote("complementarity", *flags, *ONE_CORE, "--out", first)
    return run


def test_an_interrupted_run_resumes(small, first, tmp_path, monkeypatch):
    real, begun = workers.run_fit, []

    def fail_at_the_sixth(key, data):
        begun.append(key)
        if len(begun) == 6:
            raise MemoryError
        return real(key, data)

    monkeypatch.setattr(workers, "run_fit", fail_at_the_sixth)
    with pytest.raises(MemoryError):
        small("cut", *ONE_CORE)
    assert not tables_in(tmp_path / "cut")
    next((tmp_path / "cut/saved-fits").iterdir()).write_text('{"label": [1')
    resumed = small("cut", *ONE_CORE).out
    assert "Reusing 4 fits of 12" in resumed
    assert "could not be compared with two people." in resumed
    assert len(begun) == 6 + 8
    assert tables_in(tmp_path / "cut") == tables_in(first)


def test_another_seed_reuses_no_fit():
    one, other = (
        FitSchedule(designed(*study(60), seed=seed), [Variant()]).pending for seed in (0, 1)
    )
    assert one
    assert not one.keys() & other.keys()


def test_results_are_the_same_on_cores_and_on_a_cluster(small, first, tmp_path):
    small("cores", "--jobs", 2)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster:
        small("cluster", "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 12
    assert len(tables_in(first)) == 7
    assert tables_in(tmp_path / "cores") == tables_in(tmp_path / "cluster") == tables_in(first)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files: files[:1] + files[3:], "no model to pair people with"),
        (lambda files: files[:3], "No item has both a vote and gold"),
        (lambda files: [*files, "--variants", "13"], "'13' is not a variant"),
        (lambda files: files, "needs 10 gold items"),
    ],
)
def test_an_impossible_analysis_is_explained(covote, tmp_path, change, message):
    flags = change(saved(tmp_path, study(12)))
    assert message in covote("complementarity", *flags, "--out", tmp_path / "out", code=2).err
    assert not (tmp_path / "out").exists()


def test_binomial_intervals_are_wilsons():
    table = with_accuracy(pd.DataFrame({"correct": [0, 7, 900], "answers": [5, 10, 1200]}))
    for row in table.itertuples():
        expected = stats.binomtest(row.correct, row.answers).proportion_ci(method="wilson")
        np.testing.assert_allclose([row.low, row.high], expected, atol=1e-12)


def test_the_bayes_factor_of_opposite_answers():
    # Two of two against none of two: (1/3 × 1/3) for separate rates, and 1/30 for one.
    assert np.exp(log_bayes_factor(2, 2, 0, 2)) == pytest.approx(10 / 3)


def test_the_interval_of_a_lead_covers_the_truth_when_images_recur():
    rng, image = np.random.default_rng(0), np.arange(400) // 4
    leads = [rng.choice([-0.5, 0, 0.5], 100)[image] + rng.normal(0, 0.1, 400) for _ in range(400)]
    covered = [low < 0 < high for _, low, high in (mean_lead(lead, image) for lead in leads)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)
    assert mean_lead(1.0 * (np.arange(400) < 4), np.arange(400))[1] < 0
