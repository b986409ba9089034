"""Small studies from generated pictures, and participants who walk through them."""

import numpy as np
import tomlkit
from PIL import Image

from covote.study.export import collect
from covote.study.participants.participation import Answer
from covote.study.participants.people import by_token

CLASSES = ["dog", "cat", "bird"]
# The standard study: 12 images at 2 levels, 2 votes an item.
TRIALS, PLACES = 6, 8
PASSWORD = "a long enough password"


def picture(seed, size=(64, 48)):
    blobs = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC)


def photos(folder, per_class=4, classes=CLASSES, seed=0):
    for group, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for number in range(per_class):
            picture([seed, group, number]).save(folder / name / f"{name}{number}.png")
    return folder


def edit(folder, old, new):
    settings = folder / "study.toml"
    text = settings.read_text(encoding="utf-8")
    assert old in text
    settings.write_text(text.replace(old, new), encoding="utf-8")


def set_options(folder, table, **values):
    settings = folder / "study.toml"
    section = document = tomlkit.parse(settings.read_text(encoding="utf-8"))
    for name in table.split("."):
        section = section.setdefault(name, tomlkit.table())
    section.update(values)
    settings.write_text(tomlkit.dumps(document), encoding="utf-8")


def configure(folder, toml):
    with (folder / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"\n{toml}\n")


class Clock:
    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now


def person(participation, token):
    with participation.study.database.read() as connection:
        return by_token(connection, token)


def check_labels(participation, token, right=5):
    """Labels for the open attempt, of which the first `right` are correct."""
    who = person(participation, token)
    shown = participation.check.pictures(participation.shuffle_key(who), who.check_attempts)
    wrong = {name: CLASSES[number - 1] for number, name in enumerate(CLASSES)}
    return [one.label if n < right else wrong[one.label] for n, one in enumerate(shown)]


def start(participation, who, **entry):
    """Enter, consent and pass the check."""
    token = participation.enter(who, **entry).token
    participation.consent(token, True)
    if participation.check.rules.enabled:
        participation.grade_check(token, 0, check_labels(participation, token))
    return token


def fail_check(participation, who, **entry):
    token = participation.enter(who, **entry).token
    participation.consent(token, True)
    for attempt in range(2):
        participation.grade_check(token, attempt, check_labels(participation, token, right=0))
    return token


def reply(trial, label="dog"):
    return {"trial": trial, "label": label, "confidence": "high", "choice_ms": 9, "rating_ms": 12}


def answer(participation, token, until=None, label="dog"):
    trials = range(participation.plan.trials if until is None else until)
    return participation.answer(token, [Answer(**reply(trial, label)) for trial in trials])


def finish(participation, who, **entry):
    token = start(participation, who, **entry)
    answer(participation, token)
    return token


def votes(study, test_runs=False):
    return collect(study, test_runs).votes


def assert_balanced(study, test_runs=False):
    """Every item has its votes, from finishers who saw each level equally and no image twice."""
    collected = collect(study, test_runs)
    counted = collected.votes[collected.votes["counted"] == 1]
    per_item = counted["item"].value_counts().reindex(collected.items["name"], fill_value=0)
    assert set(per_item) == {collected.design.votes_per_item}
    assert not counted.duplicated(["worker", "image"]).any()
    seen = collected.votes[collected.votes["worker"].isin(counted["worker"])]  # with any surplus
    assert seen.groupby(["worker", "condition"]).size().nunique() == 1
