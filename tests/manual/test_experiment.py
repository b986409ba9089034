"""docs/experiment.md, from its design to its methods paragraph."""

from pathlib import Path

import pandas as pd

from covote.operations.inputs import read_inputs
from tests.manual.reader import ROOT, Reader
from tests.studies import photos
from tests.study.test_description import assert_described


def test_from_a_design_to_the_methods_paragraph(covote, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos(Path("photos"), per_class=11)
    with Reader(covote, tiny) as reader:
        reader.follow((ROOT / "docs/experiment.md").read_text(encoding="utf-8"))

    votes = pd.read_csv("data/votes.csv").query("counted == 1")
    conflicts = votes.query("group == 'advised' and label != advice")
    found = pd.read_csv("behaviour/reliance.csv").query("advice == 'any' and by.isna()").iloc[0]
    assert found["trials"] == len(conflicts)
    assert found["estimate"] == round((conflicts["final_label"] == conflicts["advice"]).mean(), 8)
    assert abs(found["estimate"] - 0.4) < 3.5 * (0.4 * 0.6 / len(conflicts)) ** 0.5 < 0.25
    report = Path("behaviour/report.html").read_text(encoding="utf-8")
    assert "Simulated data" in report
    assert "people advised by tiny" in report

    assert_described(Path("data"))
    methods = Path("data/methods.md").read_text(encoding="utf-8")
    for said in (
        "**Simulated data.** No real person took part",
        f"{len(pd.read_csv('data/participants.csv'))} people opened the study",
        "at random: 4 in “alone”, 4 in “advised” and 4 in “brief”",
        "then saw the most probable class of the model tiny, and answered again",
        "shown for 200 ms, followed by a 1/f mask of 200 ms",
        f"The data hold {len(votes)} trials",
        "28 for each participant, and 2 for each item in each group",
    ):
        assert said in methods

    for source, test_runs in ((Path("advice"), True), (Path("data/votes.csv"), False)):
        inputs = read_inputs(source, None, None, test_runs=test_runs)
        assert set(inputs.evidence.workers) == set(votes.query("group != 'brief'")["worker"])
        assert inputs.simulated
