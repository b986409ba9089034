"""Advice, timed pictures and the rest of an experiment, in real Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from covote.study.export import collect
from tests.browsing import at_first_trial, at_trial, link, newest, press, rate, stored
from tests.studies import TRIALS, check_labels, configure, edit, start
from tests.teams import PHONE, advise, assert_accessible

# Notes each change of what the frame shows, as the page's own frames see it.
WATCH = """() => {
  window.shown = [];
  (function watch() {
    const layers = [...document.getElementById("picture").children];
    const top = layers.find((layer) => getComputedStyle(layer).visibility === "visible");
    const kind = top && (top.className || "picture");
    if (kind && kind !== shown.at(-1)) shown.push(kind);
    requestAnimationFrame(watch);
  })();
}"""
ENGLISH = re.compile(
    r"\b(the|you|your|is|of|and|to|picture|this|with|dog|cat|bird|low|start)\b", re.I
)
ALL_WORDS = """() => [
  document.title, document.body.textContent, ...Object.values(JSON.parse(words.textContent)),
  ...[...document.querySelectorAll("*")].flatMap((element) =>
    ["aria-label", "alt", "placeholder", "data-loading"].map((name) => element.getAttribute(name))),
].join(" ").replace(/%\\(\\w+\\)s/g, "")"""


def opens(page):
    expect(page.locator("#classes button").first).to_be_enabled()


def test_advice_after_the_first_answer_outlasts_a_reload(page, folder, served):
    advise(folder, '[trial]\nadvice = "after"\nadvisor = "net"\nadvice_probability = true')
    at_first_trial(page, server := served())
    opens(page)
    expect(page.locator("#note")).to_have_text("", use_inner_text=True)
    place = page.locator("#classes").bounding_box()
    rate(page, "cat", "low")
    for _ in range(2):
        said = "You said: cat. The model says: bird, with a probability of 80%."
        expect(page.locator("#note p")).to_have_text(said)
        expect(page.locator("#picture img")).to_be_visible()
        opens(page)
        assert page.locator("#classes").bounding_box() == place
        page.reload()
    opens(page)
    assert_accessible(page)
    rate(page, "bird", "high")
    at_trial(page, 2)
    columns = ["label", "confidence", "advice", "final_label", "final_confidence"]
    assert stored(server, 1)[columns].to_numpy().tolist() == [
        ["cat", "low", "bird", "bird", "high"]
    ]


def test_a_timed_picture_is_masked_measured_and_never_shown_again(page, folder, served):
    configure(folder, "[trial]\nexposure_ms = 200\nsize_px = 224")
    page.goto(link(server := served(), "ann", start(server.participation, "ann")))
    expect(page.locator("#ready")).to_contain_text("only briefly")
    assert "as long as you need" not in page.content()
    page.evaluate(WATCH)
    press(page, "ready")
    opens(page)
    assert page.evaluate("shown")[:3] == ["cross", "picture", "mask"]
    assert page.locator("#picture img").count() == 0
    rate(page)
    at_trial(page, 2)
    opens(page)
    stored(server, 1)
    page.reload()
    page.evaluate(WATCH)
    press(page, "resuming")
    opens(page)
    assert "picture" not in page.evaluate("shown")
    rate(page)
    given = stored(server, 2)
    assert given["size_px"].tolist() == [224, 224]
    assert (given["exposure_ms"] >= 200 - given["frame_ms"]).all()
    assert (given["exposure_frames"] == (given["exposure_ms"] / given["frame_ms"]).round()).all()
    assert given["choice_ms"][0] > 350


def test_a_short_fixation_is_as_short_as_it_was_set(page, folder, served):
    configure(folder, "[trial]\nfixation_ms = 50")
    page.goto(link(server := served(), "ann", start(server.participation, "ann")))
    page.evaluate(WATCH.replace("kind !== shown.at(-1)", "!shown.includes('picture')"))
    press(page, "ready")
    opens(page)
    assert 1 <= page.evaluate("shown").count("cross") <= 4  # a busy core drops some frames


def test_a_missed_deadline_is_no_vote_and_waits_for_the_participant(page, folder, served):
    advise(folder, '[trial]\ndeadline_ms = 300\nadvice = "before"\nadvisor = "net"')
    at_first_trial(page, server := served())
    expect(page.locator("#note p")).to_have_text("Too slow.")
    first = stored(server, 1).iloc[0]
    assert pd.isna(first["label"])
    assert (first["advice_when"], first["advice"]) == ("before", "bird")
    assert first["choice_ms"] >= 299
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator("#picture .blank")).to_be_attached()
    expect(page.locator("#count")).to_have_text(f"Picture 1 of {TRIALS}")
    page.keyboard.press("Enter")
    stored(server, 2)


def test_phones_are_turned_away_before_they_take_a_place(new_page, folder, served):
    configure(folder, "[session]\nphones = false")
    (page := new_page(**PHONE)).goto(f"{(server := served()).url}/?worker=ann")
    expect(page.locator("#small-screen")).to_be_visible()
    assert newest(server) is None


@pytest.mark.parametrize("device", [{}, PHONE], ids=["keyboard", "phone"])
def test_a_german_session_with_everything_in_it(new_page, folder, served, device):
    edit(folder, "title = ", 'language = "de"\ntitle = ')
    configure(folder, '[class_names]\ndog = "Hund"\ncat = "Katze"\nbird = "Vogel"')
    configure(folder, '[trial]\nconfidence = "slider"\nfeedback = true')
    configure(folder, "[session]\npractice = 1\nbreak_every = 4\ncatch = 1\ncatch_misses = 0")
    (page := new_page(**device)).goto(f"{(server := served()).url}/?worker=ann")

    def go_on(button):
        expect(page.locator(button)).to_be_visible()
        page.tap(button) if device else page.press(button, "Enter")

    def answer(label="dog"):
        opens(page)
        if device:
            page.tap(f"#classes [value={label}]")
            page.tap("#confidence input")
            page.tap("#confidence button")
        else:
            page.keyboard.type({"dog": "h", "cat": "k", "bird": "v"}[label] + "\n5\n")

    go_on("#consent .primary")
    go_on("#instructions .primary")
    for label in check_labels(server.participation, newest(server).token):
        answer(label)
    go_on("#ready .primary")
    answer()
    expect(page.locator("#note p")).to_contain_text(re.compile("[Rr]ichtig"))
    assert_accessible(page)
    go_on("#next")
    go_on("#practised .primary")
    [catch] = server.participation.resume(newest(server).token).plain_trials
    for trial in range(TRIALS + 1):
        if trial == 4:
            go_on("#break .primary")
        expect(page.locator("#count")).to_have_text(f"Bild {trial + 1} von {TRIALS + 1}")
        answer()
        if trial != catch:
            go_on("#next")
    go_on("#questions .primary")
    expect(page.locator("#finished")).to_contain_text("Ihr Abschlusscode")
    assert ENGLISH.findall(page.evaluate(ALL_WORDS)) == []
    assert page.get_attribute("html", "lang") == "de"
    collected = collect(server.participation.study, False)
    assert collected.votes["label"].tolist() == ["dog"] * TRIALS
    assert collected.votes["confidence"].astype(int).between(45, 55).all()


def test_the_preview_shows_each_group(page, folder, served):
    advise(folder)
    edit(folder, "enabled = true", "enabled = false")
    page.goto(f"{(server := served()).url}/preview")
    expect(page.locator("#consent")).to_be_visible()
    assert_accessible(page)
    for group, told in (("brief", "only briefly"), ("advised", "answer again")):
        page.get_by_role("link", name=group).click()
        expect(page.locator("#consent [aria-current]")).to_have_text(group)
        press(page, "consent", "agree")
        expect(page.locator("#instructions")).to_contain_text(told, use_inner_text=True)
        press(page, "instructions")
        rate(page)
        expect(page.locator("#note p")).to_have_text(
            re.compile("The model" if told[0] == "a" else "^$")
        )
        page.reload()
        expect(page.locator("#consent")).to_be_visible()  # leaving sooner would abort an import
    assert newest(server) is None
