"""A team member's screen, in real Chromium."""

import time

import pytest
from playwright.sync_api import expect

from covote.study import team
from covote.study.allocation.adaptive_state import add_estimate
from covote.study.participants.members import member_links
from tests.browsing import press
from tests.studies import picture, votes
from tests.teams import PHONE, add_picture, assert_accessible, team_study

KINDS = ["Warbler", "Woodpecker", "Flycatcher", "Hummingbird", "Kingfisher", "Sparrow"]
MARKS = ["Black-throated", "Yellow-bellied", "Prothonotary", "Northern", "Chestnut-sided"]
SIXTY = [f"{mark} {hue}{kind}" for mark in MARKS for hue in ("", "Blue ") for kind in KINDS]
BROKEN_WORDS = """spans => spans.flatMap(({ firstChild: text }) =>
  [...text.data.matchAll(/\\w+/g)].filter((word) => {
    const range = new Range();
    range.setStart(text, word.index);
    range.setEnd(text, word.index + word[0].length);
    return range.getClientRects().length > 1;
  }).map(String))"""
IN_VIEW = """grid => [...grid.children].filter((button) =>
  button.getBoundingClientRect().bottom <= grid.getBoundingClientRect().bottom).length"""


def sit_down(page, server, name="Anna"):
    page.goto(member_links(server.participation.study, server.url)[name])


def at(page, number):
    expect(page.locator("#count")).to_have_text(f"Picture {number}")
    expect(page.locator("#classes button").first).to_be_enabled()


def labels_once(server, wanted):
    deadline = time.monotonic() + 20
    while (given := votes(server.participation.study)["label"].tolist()) != wanted:
        assert time.monotonic() < deadline, given
        time.sleep(0.05)


def test_two_sittings_with_one_key_an_answer_undo_and_growth(new_page, served, tmp_path):
    server = served(folder := team_study(tmp_path, pictures=4))
    study = server.participation.study
    sit_down(page := new_page(), server)
    for number, key in enumerate("2?1", 1):
        at(page, number)
        page.keyboard.press(key)
    at(page, 4)
    expect(page.locator("#undo")).to_have_text("Undo: dog")
    assert page.locator("#open-withdraw").count() == 0
    assert_accessible(page)
    page.keyboard.press("Control+z")
    at(page, 3)
    labels_once(server, ["cat", "can't tell"])
    page.keyboard.press("-")
    labels_once(server, ["cat", "can't tell", "none of these"])

    sit_down(page := new_page(**PHONE), server)
    at(page, 4)
    team.rename_class(study, "bird", "wren")
    page.tap("#classes [value=bird]")
    expect(page.locator("#all-seen")).to_be_visible()
    expect(page.locator("#team-summary")).to_have_text("Team: 4 of 4 pictures")
    add_picture(folder, "late")
    team.take_in_items(study)
    team.add_class(study, "fox")
    expect(page.locator("#classes [value=fox]")).to_be_enabled()
    at(page, 5)
    press(page, "classes", "fox")
    labels_once(server, ["cat", "can't tell", "none of these", "wren", "fox"])
    assert votes(study)["device"].tolist() == [*["desktop"] * 3, *["phone"] * 2]


@pytest.mark.parametrize(("device", "least"), [({}, 45), (PHONE, 14)], ids=["desktop", "phone"])
def test_sixty_long_names_stay_whole_and_can_be_searched(new_page, served, tmp_path, device, least):
    sit_down(page := new_page(**device), server := served(team_study(tmp_path, SIXTY)))
    at(page, 1)
    assert page.locator("#classes .grid span").evaluate_all(BROKEN_WORDS) == []
    overflowing = "all => all.filter((one) => one.scrollHeight > one.clientHeight).length"
    assert page.locator("#classes .grid button").evaluate_all(overflowing) == 0
    assert page.locator("#classes .grid").evaluate(IN_VIEW) >= least
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)
    page.keyboard.type("blue king yell")
    expect(page.locator("#classes .grid button:visible")).to_have_count(1)
    page.keyboard.press("Enter")
    at(page, 2)
    expect(page.locator("#classes .grid button:visible")).to_have_count(60)
    labels_once(server, ["Yellow-bellied Blue Kingfisher"])


def test_examples_zoom_and_the_notice_of_enough(page, served, tmp_path):
    folder = team_study(tmp_path)
    (folder / "examples" / "Dog").mkdir(parents=True)
    for path in ("examples/Dog/a.jpg", "a guide.png", "private.png"):
        picture(9).save(folder / path)
    (folder / "instructions.md").write_text("# Look\n\n![A guide](<./a guide.png>)")
    sit_down(page, server := served(folder))
    for image in ("#instructions p img", "#instructions .examples img"):
        expect(page.locator(image)).to_have_js_property("naturalWidth", 64)
    for path in ("pictures/private.png", "pictures/study.db", "examples/..%2Fstimuli/0"):
        assert page.request.get(f"{server.url}/{path}").status == 404
    press(page, "instructions")
    at(page, 1)
    page.click("#picture")
    fitted = page.locator("#zoom canvas").bounding_box()["width"]
    assert fitted > 1.5 * page.locator("#picture").bounding_box()["width"]
    page.keyboard.press("+")
    assert page.locator("#zoom canvas").bounding_box()["width"] > 1.4 * fitted
    assert_accessible(page)
    page.keyboard.press("Escape")
    page.click("#open-examples")
    expect(page.locator("#examples img")).to_be_visible()
    assert_accessible(page)
    with server.participation.study.database.write() as connection:
        add_estimate(connection, False, votes=6, cents=0, mean=0.91, low=0.8, high=1, audited=0)
    expect(page.locator("#team-progress")).to_contain_text("91% of all labels right (unchecked)")
    expect(page.locator("#note")).to_contain_text("would add little")


def test_without_a_link_nobody_gets_in(page, served, tmp_path):
    server = served(team_study(tmp_path))
    for address in ("/", "/?worker=Anna", "/#key=guessed"):
        page.goto(server.url + address)
        expect(page.locator("#bad-link h1:visible")).to_have_text("You need your private link")
