"""Keys, taps, large text and pictures of any shape, in real Chromium."""

import pytest
from playwright.sync_api import expect

from covote.study.setup.create import Recipe, create_study
from tests.browsing import DOUBLE_TEXT, at_trial, link, press, rate, stored
from tests.studies import photos, picture, start

BIRDS = ["Red-winged Blackbird", "Red-eyed Vireo", "Western Gull", "Dark-eyed Junco", "Wren"]
DRAWN = """image => {
  const box = image.getBoundingClientRect(), frame = image.parentElement.getBoundingClientRect();
  const scale = Math.min(box.width / image.naturalWidth, box.height / image.naturalHeight);
  const inside = box.left >= frame.left - 1 && box.right <= frame.right + 1
    && box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
  const longest = scale * Math.max(image.naturalWidth, image.naturalHeight);
  return { inside, longest, fit: getComputedStyle(image).objectFit };
}"""


def wait_for_input(page):
    expect(page.locator("#classes button").first).to_be_enabled()


def at_trials(page, server, who="ann"):
    page.goto(link(server, who, start(server.participation, who)))
    press(page, "instructions")
    wait_for_input(page)


@pytest.fixture
def of_classes(served, tmp_path):
    def serve(classes):
        create_study(tmp_path / "made", Recipe(photos(tmp_path / "in", 1, classes), check=False))
        return served(tmp_path / "made")

    return serve


def test_typing_chooses_the_class_that_it_spells_or_none(page, of_classes):
    at_trials(page, of_classes(BIRDS))
    chosen = page.locator("#classes [aria-pressed=true]")
    for typed, meant in (("red winged", BIRDS[:1]), ("junco", BIRDS[3:4]), ("red kite", [])):
        page.keyboard.type(typed)
        expect(chosen).to_have_text(meant)
        page.keyboard.press("Backspace")


def test_with_digit_classes_a_correction_does_not_submit(page, of_classes):
    at_trials(page, server := of_classes(list("01237")))
    page.keyboard.type("71")
    expect(page.locator("#classes [aria-pressed=true]")).to_have_text("1")
    page.keyboard.press("Enter")
    page.keyboard.press("2")
    assert stored(server, 1)[["label", "confidence"]].to_numpy().tolist() == [["1", "medium"]]


def test_a_second_tap_does_not_land_on_the_next_screen(new_page, server):
    page = new_page(390, 750, has_touch=True)
    page.goto(link(server, "ann", start(server.participation, "ann")))
    expect(page.locator("#ready")).to_be_visible()
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    page.tap("#ready button")
    expect(page.locator("#picture img")).to_be_visible()
    page.clock.run_for(100)
    wait_for_input(page)
    box = page.locator("#classes [value=cat]").bounding_box()
    page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
    assert page.locator("#classes [aria-pressed=true]").count() == 0
    page.clock.resume()
    rate(page)
    at_trial(page, 2)


def test_a_phone_with_large_text_can_reach_every_class(new_page, of_classes):
    page = new_page(360, 640)
    page.add_init_script(DOUBLE_TEXT)
    at_trials(page, server := of_classes(BIRDS))
    expect(page.locator("#trial.scrolls")).to_be_visible()
    first = page.locator("#classes button").first
    uncovered = """button => {
      const { left, top } = button.getBoundingClientRect();
      return button.contains(document.elementFromPoint(left + 20, top + 20));
    }"""
    expect(page.locator(".shielded")).to_have_count(0)  # from a second tap, for a moment
    assert first.evaluate(uncovered)
    for button in page.locator("#classes button").all():
        button.click()
    press(page, "confidence", "low")
    assert len(stored(server, 1)) == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_pictures_of_any_shape_are_shown_whole(new_page, served, tmp_path):
    shapes = [(1600, 200), (200, 1600), (1024, 768), (8, 6)]
    rows = ["file,image,condition,label"]
    for number, shape in enumerate(shapes):
        picture(number, shape).save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{number},plain,{['dog', 'cat'][number % 2]}")
    (tmp_path / "stimuli.csv").write_text("\n".join(rows))
    create_study(tmp_path / "made", Recipe(stimuli=tmp_path / "stimuli.csv", check=False))
    server = served(tmp_path / "made")
    for width, height, least in ((1366, 768, 448), (390, 750, 290), (740, 340, 240)):
        at_trials(page := new_page(width, height), server, f"w{width}")
        places = []
        for _ in shapes:
            wait_for_input(page)
            expect(page.locator("#picture img")).to_be_in_viewport(ratio=0.99)
            drawn = page.locator("#picture img").evaluate(DRAWN)
            assert (drawn["inside"], drawn["fit"]) == (True, "contain")
            assert drawn["longest"] >= least
            places.append(page.locator("#confidence").bounding_box())
            rate(page)
        assert all(place == places[0] for place in places)
