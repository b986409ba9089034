"""The participant's path in a stock Firefox, which Playwright cannot drive and Marionette can."""

import os
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.browsing import newest, stored
from tests.postgres import free_port
from tests.studies import TRIALS, check_labels, votes

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox(tmp_path):
    if not FIREFOX and not os.getenv("COVOTE_TEST_FIREFOX"):
        pytest.skip("Firefox is not installed")
    assert FIREFOX
    place = {"workspace": str(tmp_path), "gecko_log": str(tmp_path / "gecko.log")}
    browser = Marionette(bin=FIREFOX, app="fxdesktop", headless=True, port=free_port(), **place)
    browser.start_session()
    yield browser
    browser.cleanup()


def test_from_consent_to_code_with_a_reload_and_the_keyboard(firefox, server):
    def ready(selector):
        element = firefox.find_element(By.CSS_SELECTOR, selector)
        Wait(firefox, timeout=30, interval=0.05).until(
            lambda _: (
                element.is_displayed()
                and element.is_enabled()
                and element.value_of_css_property("pointer-events") != "none"
            ),
            message=selector,
        )
        return element

    def rate(label, confidence="high"):
        ready(f"#classes [value={label}]").click()
        ready(f"#confidence [value={confidence}]").click()

    firefox.navigate(f"{server.url}/?worker=ann")
    ready("#consent [value=agree]").click()
    ready("#instructions button").click()
    for label in check_labels(server.participation, newest(server).token):
        rate(label)
    ready("#ready button").click()
    rate("cat", "low")
    stored(server, 1)
    firefox.refresh()
    ready("#classes [value=dog]").send_keys("bi2")
    for _ in range(TRIALS - 2):
        rate("dog")
    ready("#questions button").click()
    assert ready("#finished .code").text == newest(server).completion_code
    answers = votes(server.participation.study)
    assert answers["label"].tolist() == ["cat", "bird", *["dog"] * (TRIALS - 2)]
    assert answers["confidence"].tolist()[:3] == ["low", "medium", "high"]
