"""Two simulated people, two sittings, a review, added pictures and the dataset, in Chromium."""

from pathlib import Path

import pandas as pd
from playwright.sync_api import expect
from torchvision.datasets import ImageFolder

from tests.labelling.team import CLASSES, Labelling, flat, reach_picture, tint_of
from tests.postgres import free_port
from tests.teams import PHONE, assert_accessible


def seen(page, selector):
    return tint_of(page.locator(selector).screenshot())


def answer(page, first, count, careless=False):
    for number in range(first, first + count):
        expect(page.locator("#count")).to_have_text(f"Picture {number}")
        expect(page.locator("#classes button").first).to_be_enabled()
        label = "can't tell" if careless else seen(page, "#picture > *")
        with page.expect_response("**/api/answers"):
            page.click(f'#classes [value="{label}"]')


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_a_folder_to_a_dataset(new_page, covote, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat(flat(Path("photos"), 12), 2, classes=["grey"])
    options = ["--port", free_port(), "--no-browser"]
    first = ["--classes", ",".join(CLASSES), "--team", "anna,ben", "--model", tiny]
    anna, ben, desk = new_page(), new_page(**PHONE), new_page()

    with Labelling(["photos", *first, *options]) as run:
        links = run.links
        reach_picture(anna, links["anna"])
        answer(anna, 1, 10)
        reach_picture(ben, links["ben"])
        answer(ben, 1, 5)
        answer(ben, 6, 1, careless=True)
        assert_accessible(ben)
        anna.goto("about:blank"), ben.goto("about:blank")

    with Labelling(["photos", *options]) as run:
        assert run.links == links
        reach_picture(anna, links["anna"])
        answer(anna, 11, 4)
        reach_picture(ben, links["ben"])
        answer(ben, 7, 4)

        desk.goto(run.dashboard + "0")
        expect(desk.get_by_role("alert")).to_have_text("That link is out of date.")
        desk.goto(run.dashboard)
        expect(desk.locator("#roster td:nth-of-type(-n+2)")).to_have_text(["14", "0", "10", "1"])
        assert desk.locator("header nav a").all_inner_texts()[:4] == [
            "Overview",
            "Review",
            "Blind check",
            "Results",
        ]
        assert_accessible(desk)

        follow(desk, "Blind check")
        assert_accessible(desk)
        follow(desk, "Start")
        assert_accessible(desk)
        for number in range(1, 21):
            expect(desk.locator("h1")).to_have_text(f"Picture {number}")
            desk.wait_for_load_state()
            label = tint_of(
                desk.request.get(desk.locator(".blind img").evaluate("i => i.src")).body()
            )
            desk.keyboard.press(str([*CLASSES, "none of these"].index(label) + 1))
        expect(desk.locator("h1")).to_have_text("Picture 21")
        follow(desk, "See the result")
        expect(desk.locator("#result")).to_contain_text("of 20 labels were right")

        follow(desk, "Review")
        expect(desk.locator(".grid li")).to_have_count(18)
        assert_accessible(desk)
        desk.locator(".grid img").first.click()
        desk.locator(".grid img").nth(2).click(modifiers=["Shift"])
        expect(desk.locator("#selected")).to_have_text("3 selected")
        corrected = [one.get_attribute("alt") for one in desk.locator(".grid img").all()[:3]]
        desk.select_option(".decide select", "none of these")
        expect(desk.get_by_role("button", name="Confirm")).to_be_disabled()
        press(desk, "Correct")
        expect(desk.locator(".callout")).to_have_text("Labelled 3 pictures as none of these.")
        press(desk, "Select all")
        press(desk, "Confirm")
        expect(desk.locator(".callout")).to_have_text("Confirmed 15 labels.")

        said = covote("add", "photos-study", flat(Path("june"), 2, seed=1)).out
        assert "Added 6 pictures." in said
        expect(anna.locator("#team-progress")).to_contain_text("of 44 pictures")
        follow(desk, "Review")
        expect(desk.locator(".grid li")).to_have_count(6)
        assert "of 20 labels were right" in covote("dataset", "photos-study", "--out", "out").out

    labels = pd.read_csv("out/labels.csv", index_col="item")
    assert labels["source"].value_counts().to_dict() == {"gold": 38, "model": 6}
    assert labels["votes"].sum() == 23
    assert set(labels["label"][corrected]) == {"none of these"}
    new = labels.query("source == 'model'")
    assert new["label"].tolist() == [Path(file).name.partition("-")[0] for file in new["file"]]
    assert len(ImageFolder("out/train")) == (labels["label"] != "none of these").sum()
