"""Laws that hold for any input."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from covote.aggregation import Panel
from tests.aggregation.crowd import simulate

TOLERANCE = 1e-3  # Sums in single precision depend on their order; no fold or seed is involved.


@st.composite
def tables(draw):
    votes = draw(st.integers(1, 6))
    items = draw(st.sampled_from([12, 60, 300]))
    seed = draw(st.integers(0, 1000))
    crowd = simulate(items, draw(st.integers(2, 6)), 8, votes, guessers=2, seed=seed)
    kept = crowd.votes.sample(frac=0.9, random_state=seed)
    if draw(st.booleans()):
        kept = kept.drop(columns="confidence")
    if draw(st.booleans()):
        kept = kept.assign(condition=kept["item"].str[-1])
    second = crowd.scores.sample(frac=0.6, random_state=seed).assign(model="other")
    second[second.columns[1:-1]] **= np.linspace(0.5, 1.5, len(second.columns) - 2)
    scores = draw(st.sampled_from([None, crowd.scores, pd.concat([crowd.scores, second])]))
    return kept, scores, crowd.gold(draw(st.sampled_from([0, 4, items // 2])))


@settings(max_examples=30)
@given(tables(), st.integers(0, 1000))
def test_names_and_order_do_not_matter(tables, seed):
    random = np.random.default_rng(seed)
    before = Panel().fit(*tables)

    def new_names(old, prefix):
        return dict(zip(old, (f"{prefix}{n}" for n in random.permutation(len(old))), strict=True))

    names = {
        "item": new_names(before.probas_.index, "x"),
        "worker": new_names(before.workers_.index, "y"),
        "label": new_names(before.probas_.columns, ""),
        "model": new_names(["net", "other"], "m"),
        "condition": new_names("0123456789", "k"),
    }

    def disguised(table):
        renamed = table.assign(
            **{role: table[role].map(names[role]) for role in names if role in table}
        )
        shuffled = renamed.iloc[random.permutation(len(table)), random.permutation(table.shape[1])]
        return shuffled.rename(columns=names["label"])

    after = Panel().fit(*(None if table is None else disguised(table) for table in tables))
    items, workers = list(names["item"].values()), list(names["worker"].values())
    probas = after.probas_.loc[items, list(names["label"].values())]
    np.testing.assert_allclose(probas, before.probas_, atol=TOLERANCE)
    np.testing.assert_allclose(after.items_.priority[items], before.items_.priority, atol=TOLERANCE)
    np.testing.assert_allclose(
        after.workers_.accuracy[workers], before.workers_.accuracy, atol=TOLERANCE
    )


@settings(max_examples=120)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4), st.sampled_from("abc")), max_size=25),
    st.lists(st.tuples(*[st.sampled_from([0, 1e-300, 1e-9, 0.5, 1, 1e300])] * 3), max_size=6),
    st.dictionaries(st.integers(0, 5), st.sampled_from("abc"), max_size=3),
)
def test_odd_input_gives_finite_probabilities_that_sum_to_one(votes, scores, gold):
    votes = pd.DataFrame([(0, 8, "a"), (0, 9, "b"), *votes], columns=["item", "worker", "label"])
    scores = pd.DataFrame([row if any(row) else (1, 1, 1) for row in scores], columns=list("abc"))
    gold = pd.Series({0: "a", **gold}) if gold else None
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        scores = scores.rename_axis("item") if len(scores) else None
        panel = Panel().fit(votes, scores, gold, scale="weights")
    np.testing.assert_allclose(panel.probas_.sum(axis=1, skipna=False), 1)
    assert panel.items_.priority.between(0, 1).all()
    workers = panel.workers_
    assert workers.accuracy.between(workers.accuracy_low, workers.accuracy_high).all()
