"""The filtering screen, in real Chromium against a real server."""

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from covote.filtering.sheets import MIN_TILE
from tests.browsing import DOUBLE_TEXT, link, newest, press
from tests.filtering.simulated import TINTS, TRIALS, dealt
from tests.studies import check_labels, start, votes

CENTRE = "canvas => [...canvas.getContext('2d').getImageData(192, 192, 1, 1).data].slice(0, 3)"


def at_question(page, number):
    expect(page.locator("#count")).to_have_text(f"Picture {number} of {TRIALS}")
    expect(page.locator("#verdict button").first).to_be_enabled()


def test_from_consent_to_code(started, server, page):
    study, replies = server.participation.study, []
    page.on("response", lambda reply: replies.append(reply))
    page.goto(f"{server.url}/?worker=ann")
    press(page, "consent", "agree")
    press(page, "instructions")
    for label in check_labels(server.participation, newest(server).token):
        press(page, "verdict", label)
    press(page, "ready")
    at_question(page, 1)
    assert not Axe().run(page).violations_count

    questions = dealt(study, newest(server).token)
    sheet = np.asarray(Image.open(study.stimuli / "rounds/round-1" / questions["file"].iloc[0]))
    centres = sheet[MIN_TILE // 2 :: MIN_TILE, MIN_TILE // 2 :: MIN_TILE].astype(int)
    for group, wanted in (("a", centres[0, 1:]), ("b", centres[1, 1:])):
        shown = [one.evaluate(CENTRE) for one in page.locator(f"#group-{group} canvas").all()]
        np.testing.assert_allclose(shown, wanted, atol=4)
    small = page.get_by_label("Enlarge picture 2 of group B")
    small.click()
    large = page.locator("#enlarged canvas")
    np.testing.assert_allclose(large.evaluate(CENTRE), centres[1, 2], atol=4)
    assert large.bounding_box()["width"] > 2 * small.bounding_box()["width"]
    page.keyboard.press("1")  # does not answer behind the enlarged picture
    page.keyboard.press("Escape")

    page.locator("#verdict [value=unsure]").dblclick()
    at_question(page, 2)
    page.keyboard.press("2")
    for _ in range(TRIALS - 2):
        press(page, "verdict", "agree")
    press(page, "questions")
    expect(page.locator("#finished .code")).to_have_text(newest(server).completion_code)
    stored = votes(study)
    assert stored["label"].tolist() == ["unsure", "disagree"] + ["agree"] * (TRIALS - 2)
    assert stored["item"].tolist() == questions.index.tolist()

    pictures = [reply for reply in replies if "/api/trials/" in reply.url]
    assert len(pictures) == TRIALS
    assert len({(*sorted(reply.headers), reply.headers["content-type"]) for reply in pictures}) == 1
    told = "".join(reply.text() for reply in replies if "json" in reply.headers["content-type"])
    assert not any(f'"{word}' in told + page.content() for word in (*TINTS, "round-1", "gold"))


def test_it_fits_a_phone_either_way(started, server, new_page):
    key = start(server.participation, "ann")
    for width, height in ((360, 640), (740, 360)):
        page = new_page(width, height)
        page.goto(link(server, "ann", key))
        press(page, "ready")
        at_question(page, 1)
        for button in page.locator("#trial button:visible").all():
            expect(button).to_be_in_viewport(ratio=0.99)


def test_large_text_leaves_the_pictures_large_enough(started, server, new_page):
    page = new_page(360, 640)
    page.add_init_script(DOUBLE_TEXT)
    page.goto(link(server, "ann", start(server.participation, "ann")))
    press(page, "ready")
    at_question(page, 1)
    assert min(tile.bounding_box()["width"] for tile in page.locator(".tile").all()) > 90
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "verdict", "agree")
    at_question(page, 2)
