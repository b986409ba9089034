"""Filtering studies from start to end. Their pictures and participants are simulated."""

import io
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covote.core.errors import InputError
from covote.filtering.planning import plan_round
from covote.filtering.record import Record
from covote.filtering.training import train
from covote.ml.backbone import Backbone
from covote.monitoring.monitor import Monitor
from covote.operations.exclusion import set_exclusion
from covote.payment.payees import gather_payees
from covote.standins.prolific.api import ProlificStandIn
from covote.study.export import collect
from covote.study.files.rounds import read_rounds
from covote.study.participants.participation import Answer, Participation
from covote.study.refusals import MalformedError, StudyFullError
from tests.filtering.simulated import TINTS, TRIALS, class_of, dealt, judge, tinted
from tests.recruiting.market import Market, prepare
from tests.studies import person, reply, set_options, start

NAMES = (f"worker{number}" for number in count())


def fill(participation, say=None):
    status = Monitor(participation.study).status()
    return [judge(participation, next(NAMES), say) for _ in range(status.places - status.filled)]


@pytest.fixture
def results(covote, folder, tmp_path, monkeypatch):
    def run(*options):
        if not options:  # drawing takes longer than the rest, and once is enough
            monkeypatch.setattr("covote.filtering.results._chart", lambda *_: b"")
        covote("filter", "results", folder, "--out", tmp_path / "results", *options)
        return pd.read_csv(tmp_path / "results" / "labels.csv")

    return run


def test_two_rounds_through_one_server(covote, folder, server, next_round, results, tmp_path):
    set_options(folder, "filter", rounds=2)
    names = pd.read_csv(folder / "stimuli" / "items.csv")["item"]
    pd.DataFrame({"item": names, "label": names.map(class_of)}).to_csv(tmp_path / "truth.csv")
    rehearse = "rehearse", folder, "--url", server.url, "--truth", tmp_path / "truth.csv"
    assert "covote filter round" in covote(*rehearse, "--participants", 1, code=2).err
    finishers = 0
    for number in (1, 2):
        said = next_round("--test-runs").out
        needed = int(said.split("--participants ")[1].split("`")[0])
        assert f"Round {number} is open: {needed} more" in next_round("--test-runs").out
        covote(*rehearse, "--participants", needed, "--dropout", 0.3)
        finishers += needed
    assert "limit of 2 rounds" in next_round("--test-runs").out

    labels = results("--test-runs")
    rounds = pd.read_csv(tmp_path / "results" / "rounds.csv")
    assert rounds["answers"].sum() == finishers * TRIALS
    assert rounds["round"].tolist() == [0, 1, 2]
    assert labels["source"].value_counts()["expert"] == 20
    assert labels["source"].value_counts()["crowd"] == rounds["crowd"].iloc[-1] > 10
    assert (labels["label"] == labels["item"].map(class_of)).mean() > 0.9
    assert labels["probability"].between(0, 1).all()
    assert labels["simulated"].all()
    assert "Simulated data" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")

    classifier, scores = tmp_path / "results" / "classifier", tmp_path / "scores.csv"
    covote("score", tinted(tmp_path / "new", 3, seed=2), "--model", classifier, "--out", scores)
    guesses = pd.read_csv(scores, index_col="item")[list(TINTS)].idxmax(axis=1)
    assert (guesses == guesses.index.map(class_of)).mean() > 0.9

    real = results()
    assert not real["answers"].any()
    assert "simulated" not in real
    with pytest.raises(StudyFullError):
        server.participation.enter("early")


def test_real_rounds_follow_only_counted_answers(started, study, next_round):
    next_round("--test-runs")
    tokens = fill(participation := Participation(study))
    status = Monitor(study).status()
    assert (status.filled, status.items_by_votes) == (3, [0, 3 * TRIALS])
    assert [(one.name, one.accuracy) for one in status.conditions] == [("round 1", 1)]
    votes = collect(study, False).votes
    assert (
        (votes["image"].map(class_of) == votes["proposal"]) == (votes["label"] == "agree")
    ).all()
    before = Record.read(study, test_run=False).answers
    set_exclusion(study, person(participation, tokens[0]).pseudonym, "careless")
    assert "1 more must finish" in next_round().out
    assert (len(before), len(Record.read(study, False).answers)) == (3 * TRIALS, 2 * TRIALS)


def test_an_exclusion_reopens_its_own_round(started, folder, study, next_round, results, tmp_path):
    first = fill(participation := Participation(study))[0]
    set_options(folder, "filter", method="evidence")
    next_round()
    fill(participation)
    set_exclusion(study, person(participation, first).pseudonym, "careless")
    assert next_round().out.splitlines()[0] == "Round 1 is open: 1 more must finish."
    results()
    assert "Round 1 is open" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")


def test_later_expert_labels_change_no_past_question(started, folder, study, results, tmp_path):
    fill(Participation(study))
    measured = ["hidden", "accept_right", "accept_wrong", "hidden_right", "hidden_wrong"]
    items = results()["item"]
    before = pd.read_csv(tmp_path / "results" / "rounds.csv")[measured]
    gold = pd.DataFrame({"item": items, "label": items.map(class_of)})
    gold[:-8].to_csv(folder / "gold.csv", index=False)
    assert (results()["source"] == "expert").sum() == 32
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "results/rounds.csv")[measured], before)


def test_the_report_counts_hidden_questions_and_fillers(study, next_round, results, tmp_path):
    assert "Fillers: 1. They only make up a participant's 8 trials" in next_round().out
    fill(Participation(study))
    results()
    assert pd.read_csv(tmp_path / "results" / "rounds.csv")["fillers"].tolist() == [0, 1]
    report = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    for text in (
        ">2 of 2<",
        ">0 of 1<",
        "0 of 1 wrong proposals (0.0%, 95% interval 0.0% to 79.3%)",
    ):
        assert text in report


@pytest.mark.parametrize("gold_share", [0.1, 0.25, 0.3])
def test_half_of_the_hidden_questions_are_right(folder, opened, tiny, gold_share):
    set_options(folder, "filter", gold_share=gold_share)
    record = Record.read(opened(), test_run=False)
    with train(record, Backbone(str(tiny)), 0) as trained:
        trial_lists = plan_round(record, trained, np.inf)
    lead = 0
    for asked in trial_lists:
        hidden = [one for one in asked if record.labels[one.picture] >= 0]
        lead += sum(1 if record.labels[one.picture] == one.proposal else -1 for one in hidden)
        assert lead in (0, 1)


def test_paper_delivers_the_posteriors_label_too(started, folder, study, results):
    fill(Participation(study), say="disagree")
    by_paper = results()
    set_options(folder, "filter", method="evidence")
    pd.testing.assert_frame_equal(results(), by_paper)


def test_the_cost_comes_first_and_a_no_opens_nothing(covote, folder, study, monkeypatch):
    set_options(folder, "pay", finished=2)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    said = covote("filter", "round", folder, code=1).out
    assert "24 questions, 3 of them hidden, for 3 participants" in said
    assert "up to $6.00" in said
    assert read_rounds(study, False).empty


def test_an_interrupted_round_is_opened_again(next_round, study, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("covote.filtering.opening.add_round", interrupt)
        next_round(code=130)
    assert Monitor(study).status().places == 0
    assert "Round 1 of" in next_round().out
    assert [path.name for path in (study.stimuli / "rounds").iterdir()] == ["round-1"]


def test_it_stops_at_the_budget(folder, opened, next_round):
    set_options(folder, "pay", budget=2.5)
    assert "for 2 participants" in next_round().out
    fill(Participation(opened()))
    assert "budget pays for no further" in next_round().out


def test_it_stops_when_a_round_accepts_nothing(started, study, next_round):
    fill(Participation(study), say="unsure")
    assert "Round 1 accepted nothing" in next_round().out


def test_a_threshold_that_nothing_passes_is_named(folder, next_round):
    set_options(folder, "filter", threshold=0.9, temperature=100)
    assert "lower `threshold`" in next_round().out


@pytest.mark.both_engines
def test_three_votes_come_from_three_people(folder, opened, next_round):
    set_options(folder, "design", votes_per_item=3)
    set_options(folder, "filter", budget_answers=4 * TRIALS)
    next_round()
    fill(participation := Participation(opened()))
    votes = collect(participation.study, False).votes
    assert votes["counted"].all()
    assert votes.groupby("item")["worker"].nunique().tolist() == [3] * TRIALS


def test_a_hidden_query_is_in_no_other_picture_that_its_participant_gets(folder, opened, tiny):
    set_options(folder, "filter", gold_share=0.5)
    record = Record.read(opened(), test_run=False)
    with train(record, Backbone(str(tiny)), 0) as trained:
        hands = plan_round(record, trained, np.inf)
    for hand in hands:
        queries = {one.picture for one in hand}
        examples = {picture for one in hand for group in one.groups for picture in group}
        assert len(queries) == TRIALS
        assert (record.labels[list(queries)] >= 0).sum() == TRIALS / 2
        assert not queries & (examples | set(record.in_check))
        for one in hand:
            assert record.labels[one.groups[0]].tolist() == [one.proposal] * 3
            assert record.labels[one.groups[1]].tolist() == one.rivals


def test_the_bonus_rests_on_hidden_questions(started, folder, opened):
    set_options(folder, "pay", accuracy_bonus=2)
    participation = Participation(opened())
    judge(participation, "careful")
    judge(participation, "lost", say="unsure")
    assert [payee.earned for payee in gather_payees(participation.study, [], 0)] == [300, 100]


def test_only_a_verdict_is_an_answer_and_the_first_one_stands(started, study):
    token = start(participation := Participation(study), "ann")
    for wrong in (reply(0, "agree"), reply(0, "red") | {"confidence": None}):
        with pytest.raises(MalformedError):
            participation.answer(token, [Answer(**wrong)])
    for label in ("unsure", "agree"):
        assert (
            participation.answer(token, [Answer(trial=0, label=label, choice_ms=1, rating_ms=1)])
            == 1
        )
    votes = collect(study, False).votes
    assert votes[["item", "label"]].to_numpy().tolist() == [
        [dealt(study, token).index[0], "unsure"]
    ]


def test_a_recruiter_gets_each_round_as_more_places(folder, opened, clock, next_round):
    with (service := ProlificStandIn(clock=clock)).running() as url:
        prepare(folder, "prolific", url)
        set_options(folder, "filter", method="evidence")
        market = Market(opened(), service, clock)
        with pytest.raises(InputError, match="covote filter round"):
            market.launch()
        for places, step in ((2, "recruit launch"), (4, f"recruit extend {folder} --places 4")):
            said = next_round().out
            assert "up to $2.66 with list-price fees" in said
            assert step in said
            assert market.launch(places).new_places == 2
            for _ in range(2):
                worker, query = market.arrive()
                market.tokens[worker] = judge(market.participation, worker)
                market.leave(worker, query)
            assert not market.arrive()
            market.pay()
        assert Monitor(market.study).status().money.paid == 400


def test_fine_tuning_and_the_other_choices_reach_the_round(folder, study, next_round):
    choices = {"choose_examples": "diverse", "choose_rivals": "lowest", "explanation": "grad-cam"}
    set_options(folder, "filter", fine_tune_epochs=1, examples=2, **choices)
    set_options(folder, "filter", budget_answers=TRIALS)
    assert "Fine-tuning" in next_round().err
    with Image.open(study.stimuli / "rounds" / "round-1" / "00001.jpg") as sheet:
        assert sheet.width / sheet.height == 3 / 2


def test_evidence_gives_crowd_labels_where_workers_agreed(started, folder, study, results):
    judge(Participation(study), "ann")
    set_options(folder, "filter", method="evidence")
    labels, votes = results().set_index("item"), collect(study, False).votes
    agreed = set(votes.query("label == 'agree'")["image"]) - set(
        labels.query("source == 'expert'").index
    )
    assert set(labels.query("source == 'crowd'").index) == agreed != set()
    assert (labels["label"] == labels.index.map(class_of)).all()


def test_other_commands_know_a_filtering_study(started, covote, folder, tmp_path):
    for command in (["aggregate", "--out", tmp_path / "out"], ["score"]):
        assert "covote filter results" in covote(*command, folder, code=2).err
    covote("copy", folder, tmp_path / "copy")
    assert not (tmp_path / "copy" / "stimuli" / "rounds").exists()
    assert "covote filter round" in covote("status", tmp_path / "copy").out
    covote("backup", folder, "--out", tmp_path / "backup")
    assert "Round 1 is open" in covote("filter", "round", tmp_path / "backup").out
