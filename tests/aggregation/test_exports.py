"""Votes in the forms of other tools' exports, and tables that invite a wrong guess."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from covote.aggregation import Panel
from covote.core.errors import InputError
from tests.aggregation.tables import CLEAN, TRUTH, clean, read, saved, triples

pytestmark = pytest.mark.usefixtures("in_scratch")

V = clean().assign(truth=clean()["item"].map(TRUTH), serial=range(500, 500 + len(CLEAN)))
WIDE = V.pivot(index="item", columns="worker", values="label").reset_index()
TALL = V.pivot(index="worker", columns="item", values="label").reset_index()
ANSWERS = TALL.drop(columns="worker")
DATES = [f"2031-05-0{day} 09:15:00" for day in (1, 2, 3)]


def table(**columns):
    return pd.DataFrame(columns)


def spaced(frame):
    return frame.rename(columns=lambda name: name.replace("__", ":").replace("_", " "))


def votes_of(source, **options):
    """Without the pictures' extensions, so that all can be compared with the clean votes."""
    found = triples(read(source, **options))
    return sorted((item.removesuffix(".jpg"), worker, label) for item, worker, label in found)


def sparse(gap, **codes):
    """Each item has votes from three of eight workers."""
    votes = V.assign(worker=V.serial % 8, label=V.label.map(codes))
    grid = votes.pivot(index="item", columns="worker", values="label")
    return grid.fillna(gap).add_prefix("w").reset_index()


def with_rejected(frame, column, good, bad):
    spam = frame.head(8).assign(**{frame.columns[1]: "spammer", column: bad})
    return pd.concat([spam, frame.assign(**{column: good})])


LONG = {
    "a judgment's id beside a unit's, and a question's own name": table(
        _unit_id=V["item"],
        _id=V.serial,
        _worker_id=V.worker,
        _country=V.worker.map({"al": "NZ", "bo": "NZ", "cy": "PE"}),
        what_tree=V.label,
        what_tree_gold=V.truth.where(V["item"] < "pic3"),
    ),
    "a label's id beside a picture's": spaced(
        table(ID=V.serial, Label=V.label, Created_By=V.worker, External_ID=V["item"])
    ),
    "a row number beside pictures under any name": table(
        id=V.serial, foto=V["item"] + ".jpg", rater=V.worker, answer=V.label
    ),
    "the truth as a category": table(
        subj=V.worker, key_response=V.label, category=V.truth, imagename=V["item"]
    ),
    "the truth as an answer": spaced(
        table(Participant_Private_ID=V.worker, ANSWER=V.truth, Response=V.label, stim=V["item"])
    ),
    "a name and a number for each person, and packed answers": table(
        user_name=V.worker,
        user_id=V.worker.map({"al": "1", "bo": "2"}),
        annotations=[
            json.dumps([{"task": "T0", "value": [{"choice": label, "answers": {"N": at}}]}])
            for at, label in enumerate(V.label)
        ],
        subject_ids=V["item"],
    ),
    "a patient beside a reader": table(
        subject_id=V["item"].str[-1], image=V["item"], reader=V.worker, label=V.label
    ),
    "inputs and outputs": with_rejected(
        table(
            INPUT__image=V["item"] + ".jpg",
            ASSIGNMENT__worker_id=V.worker,
            INPUT__source=V["item"].str[-1],
            OUTPUT__result=V.label,
            GOLDEN__result=V.truth,
        ),
        "ASSIGNMENT__status",
        "APPROVED",
        "REJECTED",
    ).rename(columns=lambda name: name.replace("__", ":")),
    "a project's name as the task": table(task="t", image=V["item"], user=V.worker, label=V.label),
    "items under any name": table(question=V["item"], worker=V.worker, answer=V.label),
    "lists as pandas saves them": clean().assign(label=[str([label]) for label in V.label]),
    "row names as R saves them": clean().to_csv(sep="\t", index_label=False),
    "an approval": with_rejected(clean(), "approved", "TRUE", "FALSE"),
    "work that nobody has approved yet": clean().assign(approved="no"),
    "a status": with_rejected(clean(), "Review Status", "ok", "Rejected"),
    "a mark of rejection": with_rejected(clean(), "_tainted", "false", "true"),
}
GRIDS = {
    "a model's probabilities beside the workers": WIDE.assign(
        net_a=np.linspace(0.11, 0.91, 8), net_b=np.linspace(0.89, 0.09, 8), truth=TRUTH.values()
    ),
    "ratings and row numbers beside the workers": WIDE.assign(
        al_conf=[1, 2] * 4, bo_conf=[2, 1] * 4
    ).reset_index(),
    "pictures as headers": table(ID=TALL.worker).join(ANSWERS.add_suffix(".jpg")),
    "a column of people": TALL.rename(columns={"worker": "Participant"}).assign(age=[30, 41, 30]),
    "only the votes say which side is which": TALL.rename(columns={"worker": "who"}),
    "a question about the person": TALL.assign(**{"Your own tree?": ["oak", "elm", "ash"]}),
    "a form": table(Timestamp=DATES, **{"Email Address": TALL.worker}).join(
        ANSWERS.rename(columns="Which tree is this one? [{}.jpg]".format)
    ),
}


@pytest.mark.parametrize("name", [*LONG, *GRIDS])
def test_it_is_read_as_it_is(name):
    assert votes_of((LONG | GRIDS)[name]) == CLEAN


def form(questions, **columns):
    return table(**columns).join(ANSWERS.set_axis(questions, axis=1))


def with_second_header(frame):
    below = ["Response" if "?" in name else "" for name in frame]
    return pd.concat([pd.DataFrame([below], columns=frame.columns), frame])


ASKED = [f"Which tree is {number}?" for number in range(8)]


@pytest.mark.parametrize(
    "source",
    [
        table(Timestamp=DATES).to_csv(index=False).split("\n")[0]
        + ",Which tree is this?" * 8
        + "\n"
        + form(ASKED, Timestamp=DATES).to_csv(index=False, header=False),
        form(ASKED, ID=[1, 2, 3], Email="anonymous"),
        with_second_header(form(ASKED, Respondent_ID=[71, 72, 73], Collector_ID=5)),
        WIDE.drop(columns="item"),
        WIDE.set_axis(["Subject", "Rater A", "Rater B", "Rater C"], axis=1),
    ],
    ids=["one question", "anonymous", "second header", "no ids", "subjects and raters"],
)
def test_a_grid_keeps_every_item_and_person_apart(source):
    evidence = read(source)
    assert (len(evidence.items), len(evidence.workers)) == (8, 3)
    assert [label for _, _, label in sorted(triples(evidence))] == V.label.tolist()


@pytest.mark.parametrize("wide", [False, True])
def test_a_verdict_that_was_asked_for_is_no_rejection(wide):
    votes = (WIDE.rename(columns={"al": "first review"}) if wide else clean()).replace(
        "elm", "spam"
    )
    assert len(read(votes.rename(columns={"label": "verdict"})).votes) == len(CLEAN)


@pytest.mark.parametrize(
    ("column", "message"), [("question", "--where question=a"), ("task", "--item-column image")]
)
def test_answers_to_another_question_are_no_repeats(column, message):
    first = pd.concat(clean().assign(item=V["item"] + copy) for copy in "wxyz")
    other = np.where(first["item"].str[-1] < "y", "elm", "oak")
    both = pd.concat([first.assign(asks="a"), first.assign(asks="b", label=other)])
    with pytest.raises(InputError, match=message):
        read(both.rename(columns={"item": "image", "asks": column}))
    sessions = pd.concat([first.assign(session=1), first.assign(session=2)])
    assert len(read(sessions).votes) == len(first)


def test_confidence_may_be_a_number_with_its_meaning():
    votes = clean().assign(confidence=["1 - a guess", "3", "5 (certain)"] * 8)
    assert read(votes).votes.confidence[:3].tolist() == [1, 3, 5]


def test_where_overrules_a_status():
    assert len(read(LONG["a status"], where=["Review Status=*"]).workers) == 4


def test_other_screens_of_a_log_are_no_votes():
    welcome = table(item="<p>Hello</p>", worker=["al", "bo", "cy"], label="k", trial_type="text")
    log = pd.concat([welcome, clean().assign(trial_type="picture")])
    with pytest.raises(InputError, match=r"row 2: 'k' is hardly.*--where trial_type=picture"):
        read(log)
    assert votes_of(log, where=["trial_type=picture"]) == CLEAN
    assert "k" in read(log, classes=["k"]).classes


def test_wide_takes_no_probabilities_for_votes():
    assert votes_of(GRIDS["a model's probabilities beside the workers"], layout="wide") == CLEAN


@pytest.mark.parametrize("header_rows", [1, 2])
@pytest.mark.parametrize("coded", [False, True])
def test_a_survey_with_further_rows_of_headers(header_rows, coded):
    codes = {"elm": "1", "oak": "2"} if coded else {"elm": "elm", "oak": "oak"}
    answers = ANSWERS.map(codes.get).rename(columns=lambda name: f"{name[-1]}_Q4")
    people = table(StartDate=DATES, Status="0", Finished="1", ResponseId=TALL.worker, Q1="1")
    people = people.join(answers).assign(**{"1_Q5_Click Count": "1", "Q9": ["2", "1", "1"]})
    people.loc[3] = people.loc[0].to_dict() | {"Status": "Survey Preview", "ResponseId": "me"}
    texts = [re.sub(r"ResponseId", "Response ID", name) for name in people]
    ids = [json.dumps({"ImportId": name.replace("Q", "QID")}) for name in people]
    above = pd.DataFrame([texts, ids][:header_rows], columns=people.columns)
    expected = sorted((f"{item[-1]}_Q4", who, codes[label]) for item, who, label in CLEAN)
    assert votes_of(pd.concat([above, people])) == expected


def test_a_survey_that_asks_two_things_of_each_item_needs_a_pattern():
    coded = ANSWERS.map({"elm": "1", "oak": "2"}.get)
    sure = coded.map(lambda _: "2").rename(columns=lambda name: f"{name[-1]}_Q2")
    both = TALL[["worker"]].join(coded.rename(columns=lambda name: f"{name[-1]}_Q1")).join(sure)
    with pytest.raises(InputError, match=r"two sets of columns.*--label-column"):
        read(both)
    assert len(read(both, label="*_Q1").votes) == len(CLEAN)


def label_studio(**more):
    def annotation(worker, label, **fields):
        result = [{"from_name": "tree", "type": "choices", "value": {"choices": [label]}}]
        result += [{"from_name": name, "value": value} for name, value in more.items()]
        return {"completed_by": {"id": 4, "email": worker}, "result": result} | fields

    tasks = [
        {
            "id": at,
            "data": {"image": f"{item}.jpg", "site": "north"},
            "annotations": [annotation(*vote[1:]) for vote in CLEAN if vote[0] == item],
            "predictions": [{"result": [{"from_name": "tree", "value": {"choices": ["ash"]}}]}],
        }
        for at, item in enumerate([*TRUTH, "unseen"])
    ]
    tasks[0]["annotations"].append(annotation("di", "ash", was_cancelled=True))
    return tasks


def test_label_studio_s_tasks():
    path = saved("tasks.json", json.dumps(label_studio(confidence={"rating": 4})))
    evidence = read(path)
    assert votes_of(path) == CLEAN
    assert "unseen.jpg" in evidence.items
    assert set(evidence.votes.confidence) == {4}
    assert len(Panel().fit(pd.DataFrame(label_studio())).labels_) == 9


def test_label_studio_with_two_questions_needs_a_flag():
    path = saved("tasks.json", json.dumps(label_studio(light={"choices": ["dim"]})))
    with pytest.raises(InputError, match="--label-column tree or --label-column light"):
        read(path)
    assert votes_of(path, label="tree") == CLEAN


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (table(id=DATES * 8, worker=V.worker, label=V.label), "hardly the item.*dates"),
        (table(item=V.worker, worker=V["item"] + ".png", label=V.label), "pictures' names"),
        (clean().assign(label=np.linspace(0.01, 0.93, 24)), "24 different numbers.*measurements"),
        (clean().assign(label='{"x": 3, "y": 4}'), "row 2: the label is packed text"),
        (clean().assign(label='["elm", "oak"]'), "does not hold just one answer"),
        (table(image=V.serial, worker="al", label=V.truth, answer=V.label), "as well be the truth"),
        (table(when=DATES, a=["x", "y", "x"], b=["y", "y", "x"]), "--wide.*--row-per-worker"),
        (table(item=list("abcde"), elm=[3, 0, 2, 1, 3], oak=[0, 3, 1, 2, 0]), "Counts.*scores"),
        (WIDE.replace({"elm": "0", "oak": "1"}).to_csv(index=False) + "Total,5,3,4\n", "=Total"),
        (pd.concat([TALL, TALL.head(1).assign(worker="Key")]), "totals or the truth.*worker!=Key"),
        (clean().rename(columns={"worker": "email"}), "Add --worker-column email"),
        (WIDE.assign(u1=list("pq") * 4, u2=list("qp") * 4), "two sets of columns"),
        (sparse("-1", elm="0", oak="1"), "'-1' could be a class or no answer"),
        (sparse("0", elm="1", oak="2"), "'0' could be a class"),
        (clean().assign(label=[*"012" * 7, "-1", "1", "2"]), "'-1' could be"),
        (clean().assign(label=[*"123" * 7, "99", "1", "2"]), "'99' could be"),
        (clean().assign(label=[*V.label[1:], "None"]), "'None' could be"),
    ],
)
def test_an_implausible_reading_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(
    "classes",
    [
        ["-1", "1"],
        ["-1", "0", "1"],
        ["-2", "-1", "0", "1"],
        ["None", "Mild", "Severe"],
        ["none", "some"],
        ["+", "-"],
        ["0.5", "1", "1.5", "2"],
        ["[unclear]", "image", "user", "rejected"],
    ],
)
@pytest.mark.parametrize("wide", [False, True])
def test_ordinary_classes_need_no_flag(classes, wide):
    votes = clean().assign(label=[classes[int(item[-1]) % len(classes)] for item in V["item"]])
    grid = votes.pivot(index="item", columns="worker", values="label").reset_index()
    assert triples(read(grid if wide else votes)) == list(votes.itertuples(index=False))


@pytest.mark.parametrize(
    "elsewhere",
    [
        {"scores": "item,p_NA,p_oak\npic1,.9,.1\n"},
        {"gold": "item,label\npic1,na\n"},
        {"classes": ["NA"]},
    ],
)
def test_a_word_for_no_answer_is_a_class_if_something_else_names_it(elsewhere):
    assert read(clean().replace("elm", "NA"), **elsewhere).classes == ["NA", "oak"]


def test_the_library_is_offered_keywords_and_not_flags():
    with pytest.raises(ValueError, match=r"abstentions=\['null'\].*classes=\['null'\]"):
        Panel().fit(clean().replace("elm", "null"))


@pytest.mark.parametrize("seed", range(10))
def test_people_who_answer_again_are_ordinary(seed):
    random = np.random.default_rng(seed)
    classes = [f"k{number}" for number in range(random.choice([2, 5, 40]))]
    first = pd.MultiIndex.from_product(
        [range(30), list("abc")], names=["item", "worker"]
    ).to_frame()
    first["label"] = random.choice(classes, len(first))
    again = first.sample(frac=random.choice([0.02, 0.3, 1]), random_state=seed)
    evidence = read(pd.concat([first, again.assign(label=random.choice(classes, len(again)))]))
    assert [label for _, _, label in triples(evidence)] == first.label.tolist()
    assert "already answered" in evidence.notes[-1]


def test_events_with_texts_of_their_own_are_caught_together():
    began = clean().assign(label=[f"began at {ms} ms" for ms in range(24)])
    with pytest.raises(InputError, match="as an event in a log"):
        read(pd.concat([began, clean()]))


@pytest.mark.parametrize(
    ("where", "workers"),
    [
        (["Worker = AL"], ["al"]),
        (["worker=al", "worker=c*"], ["al", "cy"]),
        (["worker!=al", "worker!=bo"], ["cy"]),
        (["worker!=al", "team="], ["bo"]),
    ],
)
def test_where_picks_rows(where, workers):
    assert read(clean().assign(team=["x", "", "x"] * 8), where=where).workers == workers


@pytest.mark.parametrize(
    ("where", "message"),
    [("worker", "COLUMN=VALUE"), ("who=al", "no column 'who'"), ("worker=di", "holds 'al', 'bo'")],
)
def test_a_faulty_where_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        read(clean(), where=[where])
