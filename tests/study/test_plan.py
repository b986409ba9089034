import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covote.core.errors import InputError
from covote.study.allocation.balance import BalancePlan, default_trials, nearest_trials


def test_the_papers_design_takes_144_finishers():
    plan = BalancePlan(1200, 4, default_trials(1200, 4), 6)
    assert (plan.trials, plan.finishers, plan.surplus_votes) == (200, 144, 0)


@pytest.mark.parametrize(("images", "levels", "trials"), [(50, 4, 48), (500, 3, 198), (7, 1, 7)])
def test_the_default_has_as_many_trials_as_fit(images, levels, trials):
    assert default_trials(images, levels) == trials


@pytest.mark.parametrize(
    ("design", "nearest"),
    [((100, 4, 30, 6), "28 trials"), ((10, 2, 50, 6), "10 trials"), ((10, 2, 4, 0), "1 vote ")],
)
def test_an_impossible_design_names_the_nearest(design, nearest):
    with pytest.raises(InputError, match=f"nearest design that works has {nearest}"):
        BalancePlan(*design)


@given(st.integers(5, 60), st.integers(1, 5), st.integers(1, 70), st.integers(1, 7))
def test_any_deal_is_balanced(images, levels, wanted, votes):
    plan = BalancePlan(images, levels, nearest_trials(wanted, images, levels), votes)
    dealt = plan.deal(np.random.default_rng(wanted))
    assert (plan.finishers - 1) * plan.trials < plan.items * votes <= dealt.size
    assert all(len(np.unique(hand)) == plan.trials for hand in dealt)
    for level in range(levels):
        counts = np.bincount(dealt[:, level].ravel(), minlength=images)
        assert votes <= counts.min() <= counts.max() <= votes + 1
