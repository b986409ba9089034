"""Simulated pictures, whose class is a tint, and participants who know every class."""

import numpy as np
from PIL import Image
from sqlalchemy import select

from covote.study.database.schema import items, participants, trials
from covote.study.files.rounds import read_rounds
from covote.study.participants.participation import Answer
from tests.studies import start

TINTS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "grey": (0.4, 0.4, 0.4)}
TRIALS = 8


def tinted(folder, each, seed=0, classes=TINTS):
    rng = np.random.default_rng(seed)
    for name in classes:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(each):
            blobs = rng.integers(0, 150, (6, 6, 1)) + 100 * np.array(TINTS[name])
            picture = Image.fromarray(blobs.astype(np.uint8)).resize((48, 48))
            picture.save(folder / name / f"{name}-{seed}-{number}.png")
    return folder


def class_of(image):
    return image.partition("-")[0]


def dealt(study, token, test_run=False):
    """A participant's questions, in their order."""
    shown = select(items.c.name).select_from(participants.join(trials).join(items))
    with study.database.read() as connection:
        theirs = shown.where(participants.c.token == token).order_by(trials.c.position)
        names = list(connection.scalars(theirs))
    return read_rounds(study, test_run).set_index("item").loc[names]


def judge(participation, who, say=None):
    """Take part, and answer rightly unless told what to say."""
    token = start(participation, who)
    questions = dealt(participation.study, token)
    right = questions["image"].map(class_of) == questions["proposal"]
    answers = [
        Answer(trial=at, label=say or ("agree" if yes else "disagree"), choice_ms=9, rating_ms=9)
        for at, yes in enumerate(right)
    ]
    participation.answer(token, answers)
    return token
