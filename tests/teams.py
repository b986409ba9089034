"""Team studies and experiments, from generated pictures."""

import json

import numpy as np
import pandas as pd
from axe_playwright_python.sync_playwright import Axe

from covote.study.participants.answers import Answer
from covote.study.setup.create import Recipe, create_study
from tests.studies import CLASSES, configure, picture

PHONE = {"width": 390, "height": 750, "has_touch": True, "is_mobile": True}
THREE_GROUPS = """
[[groups]]
name = "alone"
[[groups]]
name = "advised"
advice = "after"
advisor = "net"
[[groups]]
name = "brief"
exposure_ms = 200
"""


def team_study(root, classes=CLASSES, pictures=6, more=""):
    (root / "in").mkdir()
    for number in range(pictures):
        picture(number).save(root / "in" / f"p{number}.png")
    create_study(
        folder := root / "team", Recipe(unlabelled=root / "in", classes=classes, check=False)
    )
    for path in folder.glob("*.md"):
        path.unlink()
    settings = f'[design]\nclasses = {json.dumps(classes)}\n[team]\nmembers = ["Anna", "ben"]\n'
    (folder / "study.toml").write_text(settings + more, encoding="utf-8")
    return folder


def add_picture(folder, name):
    picture(list(name.encode())).save(folder / "stimuli" / f"{name}.png")
    listed = pd.read_csv(path := folder / "stimuli" / "items.csv", dtype=str)
    row = pd.DataFrame([{"item": name, "image": name, "file": f"{name}.png"}])
    pd.concat([listed, row]).to_csv(path, index=False)


def advise(folder, toml=THREE_GROUPS, label="bird"):
    """Add these settings, and a model `net` that always gives `label` 80%."""
    items = pd.read_csv(folder / "stimuli" / "items.csv")[["item"]]
    scores = dict(zip(CLASSES, np.where(np.equal(CLASSES, label), 0.8, 0.1), strict=True))
    items.assign(**scores).to_csv(folder / "scores" / "net.csv", index=False)
    configure(folder, toml)


def say(trial, label="dog", confidence=None):
    return Answer(trial=trial, label=label, confidence=confidence, choice_ms=9, rating_ms=12)


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
