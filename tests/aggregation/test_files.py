"""Files as they come. Each test writes small ones, and checks what was read."""

import json
from pathlib import Path

import pandas as pd
import pytest

from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import vote_table
from covote.core.errors import InputError
from covote.operations.inputs import read_inputs
from tests.aggregation import tables
from tests.aggregation.tables import saved, triples

VOTES = "item,worker,label\na,ann,cat\na,bob,dog\nb,ann,dog\n"
READ = [("a", "ann", "cat"), ("a", "bob", "dog"), ("b", "ann", "dog")]
SCORES = "item,cat,dog\na,.9,.1\nb,.2,.8\n"
BATCH = "HITId,WorkerId,AssignmentStatus,"

pytestmark = pytest.mark.usefixtures("in_scratch")


def read(votes=VOTES, scores=None, gold=None, **options):
    return tables.read(votes, scores, gold, **options)


@pytest.mark.parametrize(
    "text",
    [
        VOTES.replace("item,worker,label", "Task,Annotator,Answer"),
        "My votes\n\n" + VOTES.replace("worker", "WorkerId").replace(",", ";"),
        "item,ann,bob\na,cat,dog\nb,dog,\n",
        ",ann,bob,notes,majority\na,cat,dog,blurry,cat\nb,dog,,,dog\n",
        BATCH + "Input.url,Answer.category.label,Approve,Reject\n"
        "1,ann,Approved,a,cat\n1,bob,Submitted,a,dog\n1,eve,Rejected,a,cat\n2,ann,Approved,b,dog\n"
        "2,joe,Submitted,b,cat,,careless\n",
        BATCH + "Input.left,Input.right,Answer.right,Answer.left,Answer.comment\n"
        "1,ann,Approved,a,b,dog,cat,fun\n2,bob,Approved,a,,,dog,{}\n",
        BATCH + "Input.url_1,Input.url_2,Answer.label_2,Answer.label_1,Answer.url_1\n"
        "1,ann,Approved,a,b,dog,cat,a\n2,bob,Approved,a,b,{},dog,a\n",
        BATCH.upper() + "INPUT.URL,ANSWER.CATEGORY.LABEL\n"
        "1,ann,Approved,a,cat\n1,bob,Approved,a,dog\n1,eve,Rejected,a,cat\n2,ann,Approved,b,dog\n",
        BATCH + "Input.url,Input.label,Answer.label\n"
        "1,ann,Approved,a,cat,cat\n1,bob,Approved,a,cat,dog\n2,ann,Approved,b,cat,dog\n",
        pd.DataFrame(
            [(item, who, json.dumps([{"kind": {"label": label}}])) for item, who, label in READ],
            columns=["Input.url", "WorkerId", "Answer.taskAnswers"],
        ).to_csv(index=False),
    ],
)
def test_every_layout_gives_the_same_votes(text):
    assert sorted(triples(read(text))) == READ


def test_flags_name_any_column_in_every_file(covote):
    saved("v.csv", VOTES.replace("item,worker,label", "foto,who,species"))
    saved("s.csv", SCORES.replace("item", "foto"))
    saved("g.csv", "item,expert,novice\nb,cat,dog\n")
    command = ["aggregate", "v.csv", "--scores", "s.csv", "--gold", "g.csv", "--no-report"]
    command += ["--out", "out"]
    names = {"item": "foto", "worker": "who", "label": "species", "gold": "expert"}
    for role, name in names.items():
        assert f"--{role}-column" in covote(*command, code=2).err
        command += [f"--{role}-column", name]
    assert "foto as item, who as worker, species as label" in covote(*command).out
    assert pd.read_csv("out/labels.csv").label.tolist() == ["cat", "cat"]


def test_an_unclear_batch_needs_flags():
    text = BATCH + "Input.pic1,Input.pic2,Input.hint,Answer.q1,Answer.q2,Answer.age\n"
    text += "1,ann,Approved,a,b,x,cat,dog,30\n2,bob,Approved,a,b,x,dog,,41\n"
    with pytest.raises(InputError, match=r"not clear which of its inputs.*--item-column"):
        read(text)
    assert sorted(triples(read(text, item="Input.pic*", label="q*"))) == READ


def test_a_batch_keeps_each_item_s_confidence_and_names_the_rejected():
    text = BATCH + "Input.a1,Input.a2,Answer.a1,Answer.a2,Answer.confidence2,Answer.confidence1\n"
    evidence = read(text + "1,ann,Approved,a,b,cat,dog,20,90\n1,eve,Rejected,a,b,cat,cat,1,1\n")
    assert evidence.votes.confidence.tolist() == [90, 20]
    assert "v.csv: left out 1 assignment marked as rejected (row 3)." in evidence.notes


def test_a_wide_table_keeps_an_item_without_votes_and_can_be_forced():
    assert read("item,ann,bob\na,cat,cat\nb,dog,cat\nc,,\n").items == ["a", "b", "c"]
    text = "item,ann,bob\na,cat,dog\n"
    with pytest.raises(InputError, match="add --wide"):
        read(text)
    assert triples(read(text, layout="wide")) == READ[:2]


@pytest.mark.parametrize(
    ("first", "last", "is_item"),
    [
        ("a", "```", False),
        ("a", "Source: lab 3", False),
        ("a", "my cat.jpg", True),
        ("item a", "item c", True),
    ],
)
def test_a_note_below_a_wide_table_is_no_item(first, last, is_item):
    evidence = read(f"item,ann,bob\n\n{first},cat,cat\nb,dog,cat\n\n{last}\n")
    assert set(evidence.items) == {first, "b", *[last] * is_item}
    assert any("1 note below the table (row 6)" in note for note in evidence.notes) != is_item


@pytest.mark.parametrize("typed", [str, str.upper, lambda header: header.replace("_", " ")])
def test_imagenet16h_s_own_files(typed):
    votes = "participant_id,worker_id,image_name,noise_type,noise_level,image_category,"
    votes += "participant_classification,confidence,correct\n"
    votes = typed(votes) + "1,7,n1_2,phase,80,cat,cat,high,1\n1,7,n1_2,phase,125,cat,dog,low,0\n"
    scores = ",image_name,noise_type,noise_level,category,model_name,model_pred,correct,dog,cat\n"
    scores = typed(scores)
    scores += "".join(f"{n},n1_2,phase,{n},cat,vgg19,cat,1,0.1,0.3\n" for n in (0, 80, 125))
    evidence = read(votes, scores)
    assert triples(evidence) == [("n1_2_80", "7", "cat"), ("n1_2_125", "7", "dog")]
    assert evidence.items == ["n1_2_0", "n1_2_125", "n1_2_80"]
    assert (evidence.conditions, len(set(evidence.image))) == (["0", "125", "80"], 1)
    assert evidence.scores[0].model == "vgg19"
    assert evidence.scores[0].values[0].tolist() == pytest.approx([0.75, 0.25])
    assert evidence.gold.tolist() == [-1, -1, -1]
    assert read(votes, scores, gold=votes).gold.tolist() == [-1, 0, 0]
    assert read(votes, scores, gold=scores).gold.tolist() == [0, 0, 0]


def test_confidence_may_have_a_decimal_comma():
    votes = "item;worker;label;confidence\na;ann;cat;0,25\na;bob;dog;1\n"
    assert read(votes).votes.confidence.tolist() == [0.25, 1]


@pytest.mark.parametrize("unseen", ["\x00", "\u200b", "\xad"])
def test_an_invisible_character_makes_no_new_class(unseen):
    assert read(VOTES + f"b,bob,dog{unseen}\n").classes == ["cat", "dog"]


def test_a_class_that_only_gold_has_is_kept_and_named_where_the_votes_are_few():
    evidence = read(gold="item,label\na,cat\nb,fox\n")
    assert evidence.classes == ["cat", "dog", "fox"]
    assert "Only g.csv has fox. Is that a typo?" in evidence.notes


def test_a_column_that_is_no_class_is_named():
    evidence = read(scores="item,cat,dog,seconds\na,9,1,3\nb,2,8,4\n")
    assert "s.csv: ignored seconds, not being classes." in evidence.notes
    assert len(read(scores="item,cat,dog,fox\na,.8,.1,.1\nb,.2,.7,.1\n").notes) == 1


def test_spellings_merge_and_what_is_left_out_is_named():
    evidence = read(VOTES + "b,bob,Dog \na,ann,dog\nb,eve,\n", SCORES.replace("b,", "B,"))
    assert triples(evidence) == [*READ, ("b", "bob", "dog")]
    assert evidence.notes[1:] == [
        "v.csv: left out 1 row with no label (row 7).",
        "v.csv: left out 1 vote by a worker who had already answered that item (row 6).",
        "Read 'Dog' as 'dog'.",
        "s.csv has no scores for 1 item with votes, such as 'b'.",
        "s.csv has scores for 1 item without votes, such as 'B'.",
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"scores": "item,cat,dog\nx,.5,.5\n"}, "s.csv, row 2: no item.*same ids"),
        ({"scores": "item,p0,p1\na,.5,.5\n"}, "s.csv.*Name its columns after the labels"),
        ({"scores": SCORES.replace(".8", "-.8")}, "s.csv, row 3.*'dog' is negative.*softmax"),
        ({"scores": SCORES.replace(".2", "")}, "s.csv, row 3.*'cat' is missing.*Fill it in"),
        ({"scores": SCORES.replace(".2", "inf")}, "s.csv, row 3.*not a number"),
        ({"scores": SCORES + "c,0,0\n"}, "s.csv, row 4: every score is 0"),
        ({"scores": SCORES + "a,.5,.5\n"}, "s.csv, row 4.*already scored 'a'"),
        ({"gold": "item,label\na,cat\nb,dog\na,dog\n"}, "g.csv, row 4.*in row 2. Keep only"),
        ({"gold": "item,label\nx,cat\n"}, "g.csv, row 2: no item"),
        ({"gold": "item,label\na,cat\nb,#N/A\n"}, "g.csv, row 3: the label is '#N/A'.*formula"),
        ({"votes": VOTES + "c,#REF!,cat\n"}, "v.csv, row 5: the worker is '#REF!'"),
        ({"scores": SCORES + "#NAME?,.5,.5\n"}, "s.csv, row 4: the item is '#NAME"),
        ({"gold": "item,label\na,0\nb,1\n"}, "g.csv, row 2: no label.*0, 1.*cat, dog.*same names"),
        ({"votes": VOTES + 'c,ann,"cat\nd,bob,dog"\n'}, "row 5: the label runs over several rows"),
        ({"votes": VOTES + ",ann,cat\n"}, "v.csv, row 5: the item is blank"),
        ({"votes": "item,worker,label\na,ann,cat\n"}, "only the class cat"),
        ({"votes": "item,worker,label,confidence\na,b,c,meh\n"}, "row 2: the confidence 'meh'"),
        ({"votes": "item,ann,bob\na,cat,cat\nb,dog,NA\n"}, "row 3: 'NA' could be a class"),
        ({"votes": "item,label,note\na,cat,x\nb,dog,y\n"}, "no column for the worker"),
        ({"votes": BATCH + "Input.a,Answer.a\n1,eve,Rejected,a,cat\n"}, "no votes.*rejected"),
    ],
)
def test_a_fault_is_named_with_its_file_row_and_remedy(files, message):
    with pytest.raises(InputError, match=message):
        read(**files)


@pytest.mark.parametrize("cells_at_once", [1000, 4])
def test_ids_survive_a_round_trip_and_never_become_formulas(covote, monkeypatch, cells_at_once):
    monkeypatch.setattr("covote.aggregation.outputs.CELLS_AT_ONCE", cells_at_once)
    ids = ["007", "7", "NA", "=1+1", "@x", "1e3", 'a,"b"', "é"]
    labels = ["=cat()", "-dog"] * 4
    pd.DataFrame({"item": ids, "worker": "+w", "label": labels}).to_csv("v.csv", index=False)
    covote("aggregate", "v.csv", "--no-report", "--out", "out")
    for name in ("labels", "workers"):
        cells = pd.read_csv(f"out/{name}.csv", dtype=str, header=None, na_filter=False)
        assert not cells.stack().str.match(r"[=+\-@]").any()
    again = read_inputs(Path("v.csv"), None, Path("out/labels.csv")).evidence
    gold = {item: again.classes[at] for item, at in zip(again.items, again.gold, strict=True)}
    assert gold == dict(zip(ids, labels, strict=True))


def test_gold_can_be_marked_as_chosen():
    assert read(gold="item,label,Chosen\na,cat,\nb,dog,Yes\n").chosen.tolist() == [False, True]
    assert read(gold="item,label\na,cat\n").chosen is None
    with pytest.raises(InputError, match="row 2: chosen is 'maybe'"):
        read(gold="item,label,chosen\na,cat,maybe\n")


def test_an_abstention_is_no_class_and_its_item_stays():
    votes = pd.DataFrame([("a", "ann", "Can't tell"), *READ, ("c", "bob", "can't tell")])
    votes.columns = ["item", "worker", "label"]
    evidence = gather(vote_table(votes), abstentions=["can't tell"])
    assert (triples(evidence), evidence.items) == (READ, ["a", "b", "c"])
    assert "2 abstentions" in " ".join(evidence.notes)
