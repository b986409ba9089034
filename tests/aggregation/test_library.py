import pandas as pd
import pytest

from covote.aggregation import Pair, Panel
from tests.aggregation.crowd import simulate


@pytest.fixture(scope="module")
def crowd():
    return simulate(100)


def test_inputs_are_left_unchanged(crowd):
    given = crowd.votes, crowd.scores, crowd.gold(20)
    copies = [table.copy(deep=True) for table in given]
    Panel().fit(*given)
    for table, copy in zip(given, copies, strict=True):
        pd.testing.assert_frame_equal(table, copy)


def test_a_bare_array_of_scores_is_refused(crowd):
    numbers = crowd.scores.select_dtypes("number")
    with pytest.raises(ValueError, match="does not say what item or class"):
        Panel().fit(crowd.votes, numbers.to_numpy())
    with pytest.raises(ValueError, match="no column for the item"):
        Panel().fit(crowd.votes, numbers)


def test_the_shapes_that_other_libraries_use_give_the_same_result(crowd):
    votes = crowd.votes.drop(columns="confidence")
    expected = Panel().fit(votes, crowd.scores, crowd.gold(20)).probas_
    scores = {"net": crowd.scores.drop(columns="model").set_index("item").rename_axis(None)}
    wide = votes.pivot(index="item", columns="worker", values="label")
    for shape in (votes.rename(columns={"item": "task"}), votes.astype("category"), wide):
        probas = Panel().fit(shape, scores, crowd.truth.head(20)).probas_
        pd.testing.assert_frame_equal(probas, expected, atol=1e-5)


def test_integers_come_back_as_integers_under_the_right_class():
    votes = pd.DataFrame({"task": [10, 10, 9, 9], "worker": [1, 2, 1, 2], "label": [10, 10, 2, 2]})
    scores = pd.DataFrame({"item": [9, 10], 10: [0.1, 0.9], 2: [0.9, 0.1]})
    panel = Panel().fit(votes, scores)
    assert panel.labels_.to_dict() == {9: 2, 10: 10}
    assert panel.probas_.loc[9, 2] > 0.8
    assert panel.workers_.votes[1] == 2


def test_a_pair_gives_integers_back_and_says_what_it_left_out(crowd):
    def numbered(table):
        return table.assign(item=table["item"].str[1:].astype(int))

    codes = {f"c{number}": number for number in range(5)}
    votes = numbered(crowd.votes).assign(label=crowd.votes.label.map(codes))
    gold = numbered(crowd.gold(80)).assign(label=lambda table: table.label.map(codes))
    pair = Pair(["human", "human"], confidence=False).fit(pd.concat([votes, votes[:1]]), gold=gold)
    assert pair.labels_[gold["item"]].tolist() == gold.label.tolist()
    assert pair.probas_.loc[0, gold.label[0]] == 1
    assert "left out 1 vote" in " ".join(pair.notes_)


def test_row_numbers_are_never_taken_for_items(crowd):
    votes = crowd.votes.rename(columns={"item": "foto"}).sample(frac=1, random_state=0)
    assert set(Panel().fit(votes).labels_.index) == set(votes["foto"])
    with pytest.raises(ValueError, match="no column for the item"):
        Panel().fit(votes.drop(columns="foto"))


def test_input_past_a_limit_is_refused():
    votes = pd.DataFrame({"item": range(2001), "worker": "w", "label": range(2001)})
    with pytest.raises(ValueError, match="2,001 classes; the limit is 2,000"):
        Panel().fit(votes)
