"""A participant's clicks. `page` may also be a frame."""

import time
from contextlib import contextmanager
from threading import Thread

from playwright.sync_api import expect
from sqlalchemy import select
from werkzeug import Response
from werkzeug.serving import make_server

from covote.study.database.schema import participants
from tests.studies import TRIALS, check_labels, start, votes

DOUBLE_TEXT = "onload = () => (document.documentElement.style.fontSize = '200%')"


@contextmanager
def other_site(html):
    """Serves one page. To a browser, localhost and 127.0.0.1 are different sites."""
    site = make_server("127.0.0.1", 0, Response(html, mimetype="text/html"), threaded=True)
    Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://localhost:{site.port}"
    finally:
        site.shutdown()


def press(page, section, value=None):
    page.locator(f"#{section} " + (f"[value={value}]" if value else "button.primary")).click()


def rate(page, label="dog", confidence="high"):
    press(page, "classes", label)
    press(page, "confidence", confidence)


def newest(server):
    with server.participation.study.database.read() as connection:
        return connection.execute(select(participants).order_by(participants.c.id.desc())).first()


def take_check(page, server, right=5, after="instructions"):
    press(page, after)
    for label in check_labels(server.participation, newest(server).token, right):
        rate(page, label)


def reach_trials(page, server):
    press(page, "consent", "agree")
    take_check(page, server)
    press(page, "ready")


def at_trial(page, number):
    expect(page.locator("#count")).to_have_text(f"Picture {number} of {TRIALS}")


def link(server, who, key):
    return f"{server.url}/?worker={who}#key={key}"


def stored(server, count):
    deadline = time.monotonic() + 30
    while newest(server).answered < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return votes(server.participation.study)


def at_first_trial(page, server):
    page.goto(link(server, "ann", start(server.participation, "ann")))
    press(page, "ready")


def complete(page, server):
    """From the consent form to the last page."""
    reach_trials(page, server)
    for _ in range(TRIALS):
        rate(page)
    press(page, "questions")
    expect(page.locator("#finished")).to_be_visible()
