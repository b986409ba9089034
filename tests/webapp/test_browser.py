"""The participant's path, in real Chromium against a real server."""

import re
import time

import pytest
from playwright.sync_api import expect

from covote.imaging.categories import IMAGENET_INDICES
from covote.study.export import collect
from covote.study.setup.create import Recipe, create_study
from tests.browsing import (
    at_first_trial,
    at_trial,
    complete,
    newest,
    other_site,
    press,
    rate,
    reach_trials,
    stored,
    take_check,
)
from tests.studies import (
    CLASSES,
    PLACES,
    TRIALS,
    check_labels,
    edit,
    finish,
    photos,
    votes,
)

BLOCK_STORAGE = """
for (const [owner, name] of [[window, "localStorage"], [window, "sessionStorage"],
                             [document, "cookie"]]) {
  const refuse = () => { throw new DOMException("blocked", "SecurityError"); };
  Object.defineProperty(owner, name, { get: refuse, set: refuse });
}"""


def test_from_consent_to_code_with_a_reload_and_a_dropped_connection(page, server):
    page.add_init_script("delete AbortSignal.timeout")  # as in Safari before 16
    page.goto(f"{server.url}/?worker=ann")
    reach_trials(page, server)
    rate(page, "cat", "low")
    rate(page, "bird", "medium")
    before = stored(server, 2)

    for _ in range(2):
        # Waiting for the last picture, so that no reload cuts off a request that is awaited later.
        with page.expect_request_finished(lambda request: request.url.endswith("/api/trials/5")):
            page.reload()
        at_trial(page, 3)
    page.route("**/api/answers", lambda route: route.abort())
    for _ in range(TRIALS - 2):
        rate(page)
    expect(page.locator("#connection")).to_be_visible()
    expect(page.locator("#saving")).to_be_visible()
    assert newest(server).completion_code not in page.content()
    assert newest(server).answered == 2

    page.unroute("**/api/answers")
    page.fill("#question-age", "41")
    page.fill("#question-comments", "<b>fine</b>")
    press(page, "questions")
    expect(page.locator("#finished .code")).to_have_text(newest(server).completion_code)
    collected = collect(server.participation.study, test_runs=False)
    assert collected.votes["label"].tolist() == ["cat", "bird", *["dog"] * 4]
    assert collected.votes["confidence"].tolist() == ["low", "medium", *["high"] * 4]
    kept = ["item", "label", "choice_ms", "rating_ms", "answered_at"]
    assert collected.votes[kept][:2].equals(before[kept])
    assert collected.participants.iloc[0][["age", "comments"]].tolist() == ["41", "<b>fine</b>"]


def test_failing_the_check_twice_ends_the_study_for_good(page, server):
    page.goto(f"{server.url}/?worker=ann")
    press(page, "consent", "agree")
    take_check(page, server, right=3)
    expect(page.locator("#attempts-left")).to_have_text("1")
    page.reload()
    take_check(page, server, right=3, after="retry")
    expect(page.locator("#failed")).to_be_visible()
    page.reload()
    expect(page.locator("#failed")).to_be_visible()
    assert newest(server).check_attempts == 2


def test_a_lost_reply_and_a_double_click_store_one_answer(page, server):
    def lose_reply(route):
        route.fetch()
        route.abort()

    at_first_trial(page, server)
    page.route("**/api/answers", lose_reply, times=1)
    press(page, "classes", "cat")
    press(page, "classes", "bird")  # a change of mind
    with page.expect_response("**/api/answers"):
        page.dblclick("#confidence [value=low]")
    at_trial(page, 2)
    assert stored(server, 1)["label"].tolist() == ["bird"]


def test_answers_given_offline_survive_a_closed_tab(page, server):
    at_first_trial(page, server)
    page.route("**/api/answers", lambda route: route.abort())
    rate(page, "cat")
    at_trial(page, 2)
    later = page.context.new_page()
    page.close()
    later.goto(f"{server.url}/?worker=ann")
    at_trial(later, 2)
    assert stored(server, 1)["label"].tolist() == ["cat"]


def test_another_browser_resumes_at_the_same_trial(new_page, server):
    first, second = new_page(), new_page()
    first.goto(server.url)
    reach_trials(first, server)
    rate(first)
    stored(server, 1)
    second.goto(first.url)
    at_trial(second, 2)
    assert newest(server).id == 1


def test_it_works_in_a_cross_site_frame_without_cookies_or_storage(page, served, folder):
    server = served()
    page.context.add_init_script(BLOCK_STORAGE)
    framing = f'<iframe width="1300" height="700" src="{server.url}/?worker=ann"></iframe>'
    with other_site(framing) as host:
        page.goto(host)
        complete(page.frame_locator("iframe"), server)
    assert page.context.cookies() == []
    assert len(votes(server.participation.study)) == TRIALS


def test_the_keyboard_alone_is_enough(page, server):
    def tab_to(selector):
        expect(page.locator(selector)).to_be_visible()
        for _ in range(8):
            page.keyboard.press("Tab")
            if page.locator(selector).evaluate("element => element.matches(':focus')"):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reached {selector}")

    def type_answer(*keys):
        expect(page.locator("#classes [value=dog]")).to_be_enabled()
        for key in keys:
            page.keyboard.press(key)

    page.goto(f"{server.url}/?worker=ann")
    tab_to("#consent [value=agree]")
    tab_to("#instructions button")
    for label in check_labels(server.participation, newest(server).token):
        type_answer(label[0], "3")
    tab_to("#ready button")
    for _ in range(TRIALS):
        type_answer("ArrowRight", "ArrowRight", "2")
    tab_to("#questions button")
    expect(page.locator("#finished")).to_be_visible()
    answers = votes(server.participation.study)
    assert set(zip(answers["label"], answers["confidence"], strict=True)) == {("cat", "medium")}


def test_input_and_the_clock_wait_for_a_slow_picture(page, server):
    held = []
    page.route("**/api/trials/0", lambda route: held.append(route))
    at_first_trial(page, server)
    page.wait_for_timeout(2000)
    expect(page.locator("#classes [value=dog]")).to_be_disabled()
    released = time.monotonic()
    held[0].continue_()
    rate(page)
    timed = stored(server, 1).iloc[0]
    assert 0 < timed["choice_ms"] < timed["rating_ms"] < 1000 * (time.monotonic() - released)


@pytest.mark.parametrize("fault", [{"status": 503}, {"body": "not a picture"}])
def test_a_picture_that_fails_is_fetched_again(page, server, fault):
    page.route("**/api/trials/0", lambda route: route.fulfill(**fault), times=2)
    at_first_trial(page, server)
    expect(page.locator("#classes [value=dog]")).to_be_enabled()
    assert page.locator("#picture img").evaluate("image => image.naturalWidth") == 224


@pytest.mark.parametrize("path", ["preview", "?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H"])
def test_a_preview_stores_nothing(page, server, path):
    page.goto(f"{server.url}/{path}")
    press(page, "consent", "agree")
    for screen, pictures in (("instructions", 5), ("ready", 3)):
        press(page, screen)
        for _ in range(pictures):
            rate(page)
    press(page, "questions")
    expect(page.locator("#finished")).to_be_visible()
    assert newest(server) is None


def test_declining_and_withdrawing(page, server):
    page.goto(f"{server.url}/?worker=ann")
    press(page, "consent", "decline")
    page.click("#declined button")
    reach_trials(page, server)
    rate(page)
    stored(server, 1)
    page.click("#open-withdraw")
    press(page, "withdraw", "withdraw")
    expect(page.locator("#withdrawn")).to_be_visible()
    assert votes(server.participation.study).empty


def test_a_newcomer_learns_before_consent_that_the_study_is_full(page, server):
    for number in range(PLACES):
        finish(server.participation, f"w{number}")
    page.goto(f"{server.url}/?worker=late")
    expect(page.locator("#full")).to_be_visible()
    expect(page.locator("#consent")).to_be_hidden()


def test_an_unfilled_placeholder_is_no_identity(page, server):
    page.goto(server.url + "/?worker={{%25PROLIFIC_PID%25}}")
    expect(page.locator("#bad-link")).to_be_visible()
    assert newest(server) is None


def test_the_researchers_words_stay_text(page, served, folder):
    edit(folder, '"Picture study"', '"<i>Study</i>"')
    (folder / "consent.md").write_text("# Hello\n\n<i>there</i>")
    page.goto(served().url)
    expect(page.locator("#consent")).to_contain_text("<i>there</i>")
    expect(page.locator("header .title")).to_have_text("<i>Study</i>")


def test_nothing_that_the_browser_receives_tells_a_trials_class(page, server):
    received = []
    page.on("response", lambda response: received.append(response))
    page.goto(f"{server.url}/?worker=ann")
    complete(page, server)
    shown = votes(server.participation.study)
    assert shown["image"].str[:-1].nunique() > 1

    pictures = [one for one in received if "/api/trials/" in one.url]
    assert sorted(int(one.url.rsplit("/", 1)[1]) for one in pictures) == list(range(TRIALS))
    varying = {"date", "content-length"}
    headers = [{k: v for k, v in one.all_headers().items() if k not in varying} for one in pictures]
    assert all(one == headers[0] for one in headers)
    for response in received:
        if response.url.startswith("blob:"):
            continue
        content = response.body() + f"{response.url} {response.all_headers()}".encode()
        assert not any(image.encode() in content for image in shown["image"])
        if "/api/" in response.url and response not in pictures and "/check/" not in response.url:
            assert not re.search(rf'"({"|".join(CLASSES)})"', response.text())
    for response in pictures:
        assert not re.search(rb"tEXt|iTXt|zTXt|eXIf", response.body())


@pytest.fixture(scope="module")
def sixteen_classes(tmp_path_factory):
    root = tmp_path_factory.mktemp("sixteen")
    images = photos(root / "photos", 1, list(IMAGENET_INDICES))
    create_study(root / "study", Recipe(images, check=False))
    return root / "study"


@pytest.mark.parametrize("size", [(1366, 650), (390, 750), (375, 553), (360, 640), (740, 340)])
def test_picture_and_buttons_fit_the_window(new_page, served, sixteen_classes, size):
    page = new_page(*size)
    page.goto(f"{served(sixteen_classes).url}/preview")
    press(page, "consent", "agree")
    press(page, "instructions")
    for element in [page.locator("#picture img"), *page.locator("#trial button").all()]:
        expect(element).to_be_in_viewport(ratio=0.99)
    assert page.locator("#classes svg").count() == 16
