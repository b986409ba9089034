"""Scores and gold as models and people write them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from covote.core.errors import InputError
from tests.aggregation.tables import TRUTH, clean, read, saved

pytestmark = pytest.mark.usefixtures("in_scratch")

ELM = np.array([0.7, 0.2, 0.9, 0.45, 0.6, 0.05, 0.85, 0.3])
P = np.column_stack([ELM, 1 - ELM])
LOGITS = np.log(P) + np.arange(4, 12)[:, None]


def scores(values=P, names=("elm", "oak"), **more):
    return pd.DataFrame(values, columns=list(names)).assign(item=list(TRUTH), **more)


def values(table, **options):
    evidence = read(clean(), table, **options)
    return pd.DataFrame(evidence.scores[0].values, columns=evidence.classes)


SAME = {
    "summaries": scores(entropy=-(P * np.log(P)).sum(1), max_prob=P.max(1), ms=range(8)),
    "an unknown extra": scores(blur=np.linspace(0.1, 0.9, 8), flagged=[0] * 7 + [1]),
    "per cent signs": scores([[f"{p:.0%}" for p in row] for row in P]),
    "percentages": scores(100 * P, ["elm (%)", "oak (%)"]),
    "counts": scores((P * 20).round()),
    "Covote's own labels": scores(P, ["p_elm", "p_oak"], label="elm", probability=ELM, votes=3),
    "other prefixes": scores(P, ["P(elm)", "P(oak)"]),
    "suffixes": scores(P, ["elm_prob", "oak_prob"]),
    "a summary with the prefix": scores(P, ["prob_elm", "prob_oak"], prob_max=P.max(1)),
    "any prefix": scores(P, [".pred_elm", ".pred_oak"], **{".pred_class": "elm"}),
    "logarithms": scores(np.log(P)),
    "named logits": scores(LOGITS, ["logit_elm", "logit_oak"]),
    "both": scores(np.hstack([LOGITS, P]), ["logit_elm", "logit_oak", "prob_elm", "prob_oak"]),
    "one of two classes": scores(ELM, ["p_elm"]),
    "a row for each class": scores().melt("item", var_name="class", value_name="score"),
    "the same, ranked": scores().melt("item", var_name="class", value_name="p").assign(rank=1),
    "ids under any name": scores(id=range(8)).rename(columns={"item": "foto"}),
}


@pytest.mark.parametrize("name", SAME)
def test_scores_in_any_usual_form_are_the_same(name):
    pd.testing.assert_frame_equal(values(SAME[name]), pd.DataFrame(P, columns=["elm", "oak"]))


@pytest.mark.parametrize("shift", [0, -8])
def test_logits_are_never_taken_for_probabilities(shift):
    with pytest.raises(InputError, match="--logits"):
        values(scores(LOGITS + shift))
    np.testing.assert_allclose(values(scores(LOGITS + shift), scale="logits"), P)


def test_a_row_of_totals_is_no_reason_to_suggest_logits():
    with pytest.raises(InputError, match=r"row 10: .* remove it if it is a total"):
        read(clean(), scores().to_csv(index=False) + "4.05,3.95,Total\n")


def test_rescaling_is_said():
    assert "divided each row by its sum" in read(clean(), scores(P / 2)).notes[-1]


def test_a_lone_probability_is_that_of_the_class_1():
    evidence = read(clean().replace({"elm": "1", "oak": "0"}), scores(ELM, ["prob"]))
    np.testing.assert_allclose(evidence.scores[0].values[:, 1], ELM)


@pytest.mark.parametrize("output", [{"resnet": ["elm", "oak"] * 4}, {"score": ELM}])
def test_the_truth_beside_a_model_s_output_is_not_taken_for_it(output):
    with pytest.raises(InputError, match="label may be the truth"):
        read(clean(), pd.DataFrame({"item": list(TRUTH), "label": TRUTH.values(), **output}))


@pytest.mark.parametrize(
    "gold",
    [
        "photo,species\npic1,elm\npic2,oak\n",
        ",label\npic1,elm\npic2,oak\n",
        "item,site,diagnosis\npic1,north,elm\npic2,north,oak\n",
        "item,label,gold\npic1,oak,elm\npic2,oak,oak\n",
        "item,label,gold\npic1,elm,1\npic2,oak,0\n",
        "item,label,expert_label\npic1,oak,elm\npic2,oak,oak\n",
    ],
)
def test_gold_in_any_usual_form_is_the_same(gold):
    assert read(clean(), gold=gold).gold[:3].tolist() == [0, 1, -1]


def test_logits_with_even_sums_are_still_in_doubt():
    logits = np.log(P) - np.log(P).mean(axis=1, keepdims=True) + 10
    with pytest.raises(InputError, match=r"--logits.*--rescale"):
        values(scores(logits))
    np.testing.assert_allclose(values(scores(logits), scale="weights"), logits / 20)


def test_logits_leave_a_file_of_probabilities_alone():
    np.testing.assert_allclose(values(scores(), scale="logits"), P)


@pytest.mark.parametrize("share", [0.3, 1e-6])
def test_a_class_that_nobody_chose_stays_if_the_rows_sum_to_one_with_it(share):
    table = scores(P * (1 - share), ash=share, entropy=0.01, max_prob=P.max(1), blur=ELM)
    found = values(table)
    assert list(found) == ["ash", "elm", "oak"]
    np.testing.assert_allclose(found.ash, share)


def test_a_likely_class_that_no_sum_confirms_is_asked_about():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((90, 3)), columns=["elm", "oak", "ash"])
    table["item"] = [f"pic{number}" for number in range(90)]
    with pytest.raises(InputError, match=r"nobody chose ash.*--class ash"):
        values(table)
    assert list(values(table, classes=["ash"], scale="weights")) == ["ash", "elm", "oak"]


@pytest.mark.parametrize(
    "names", [["label"], ["prediction"], ["vit"], ["predicted_class", "label"]]
)
def test_a_model_s_labels_are_scores(names):
    table = pd.DataFrame({"item": ["pic1", "pic2", "pic3"], **dict.fromkeys(names, "oak")})
    table[names[0]] = ["Elm", "oak", "elm"]
    assert values(table).to_numpy().tolist() == [[1, 0], [0, 1], [1, 0]]


def test_a_model_that_never_names_a_class_gives_it_nothing():
    assert values("item,label\npic1,elm\npic2,\n").to_numpy().tolist() == [[1, 0]]


NUMBERED = clean().assign(label=[1, 2, 3] * 8)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((NUMBERED, scores(softmax(np.eye(8, 3), axis=1), "012")), "lacks the class 3, and has 0"),
        ((NUMBERED, "item,label\npic1,0\npic2,2\npic3,1\n"), "lacks the class 3, and has 0"),
        ((NUMBERED, None, "item,label\npic1,0\npic2,2\n"), "no vote or score has the class '0'"),
        ((clean(), None, "item,label\npic1,elms\n"), "row 2.*Did you mean 'elm'.*--class elms"),
        ((clean(), scores(), "item,label\npic1,elm\npic2,yew\n"), "row 3.*the class 'yew'"),
        ((clean(), None, "item,label\npic1,elm\npic2,NA\n"), "row 3: 'NA' could be a class"),
        ((clean(), "item,label\npic1,elm\npic2,nan\n"), "row 3: 'nan' could be a class"),
        ((clean(), scores(P, ["a", "b"], label=TRUTH.values())), "Name its columns after"),
        (
            (clean(), scores(np.hstack([P, P]), ["a_p_elm", "a_p_oak", "b_p_elm", "b_p_oak"])),
            "several",
        ),
    ],
)
def test_classes_that_do_not_match_are_refused(files, message):
    with pytest.raises(InputError, match=message):
        read(*files)


def test_gold_may_have_a_declared_class_and_gaps():
    gold = "item,label\npic1,yew\npic2,NA\n"
    evidence = read(clean(), scores(), gold, classes=["yew"], abstentions=["NA"])
    assert evidence.classes == ["elm", "oak", "yew"]
    assert evidence.gold.tolist() == [2] + [-1] * 7


def test_declared_classes_that_look_alike_stay_apart():
    votes = clean().assign(label=["1", "1.0", "2.0"] * 8)
    evidence = read(votes, classes=["1", "1.0", "2"])
    assert evidence.classes == ["1", "1.0", "2"]
    assert evidence.votes.label[:3].tolist() == [0, 1, 2]


def test_results_serve_as_scores(covote):
    covote("aggregate", saved("v.csv", clean()), "--no-report", "--out", "first")
    first = pd.read_csv("first/labels.csv")
    found = values(saved("copy.csv", first))
    np.testing.assert_allclose(found, first[["p_elm", "p_oak"]], atol=1e-6)
