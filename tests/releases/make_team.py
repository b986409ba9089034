"""Stores a small simulated team's study: `python -m tests.releases.make_team FOLDER`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.adaptive.refit import Refitter
from covote.operations import review
from covote.study import team
from covote.study.files.manifest import read_items
from covote.study.folder import open_study
from covote.study.participants.members import member_keys, member_links
from covote.study.participants.participation import Participation
from covote.study.setup.adding import add_pictures
from covote.study.setup.create import Recipe, create_study
from tests.releases.storing import store
from tests.studies import CLASSES, Clock, picture
from tests.teams import say

ANSWERS = {
    "ann": ["dog", "cat", "can't tell", "bird", "none of these"],
    "Zoë": ["cat", "dog", "dog"],
}


def pictures(folder, numbers):
    folder.mkdir()
    for number in numbers:
        picture(number, (24, 16)).save(folder / f"IMG_{number}.png")
    return folder


with TemporaryDirectory() as root:
    folder, first = Path(root, "study"), pictures(Path(root, "photos"), range(6))
    (first / "notes.txt").write_text("no picture")
    create_study(folder, Recipe(unlabelled=first, classes=CLASSES, team=list(ANSWERS)))
    with open_study(folder) as study:
        participation = Participation(study, Clock())
        for name, key in member_keys(study).items():
            participation.resume(key)
            for trial, label in enumerate(ANSWERS[name]):
                participation.trial_picture(key, trial)
                participation.answer(key, [say(trial, label)])
        participation.undo(key, trial)
        add_pictures(study, pictures(Path(root, "june"), range(6, 8)))
        team.add_class(study, "fox")
        team.rename_class(study, "cat", "wild cat")
    with open_study(folder) as study:
        checked = review.next_in_check(study).item
        corrected = {next(item for item in read_items(folder)["item"] if item != checked): "fox"}
        review.set_labels(study, corrected)
        review.make_examples(study, corrected)
        Refitter(study).refit(False)
        review.answer_check(study, checked, "dog")
        store(study, target := Path(sys.argv[1]))
        links = member_links(study, "").items()
        lines = "".join(f"{name},{link}\n" for name, link in links)
        (target / "links.csv").write_text(f"member,link\n{lines}", encoding="utf-8")
