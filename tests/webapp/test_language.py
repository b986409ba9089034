"""The catalogues, and a study's own."""

from pathlib import Path

import pytest
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po

import covote
from covote.core.errors import InputError
from covote.study.participants.participation import Participation
from covote.webapp.app import create_app
from covote.webapp.language import SUPPLIED
from covote.webapp.texts import UNTRUE_WHEN
from tests.studies import edit

PACKAGE = Path(covote.__file__).parent
TEMPLATES = PACKAGE / "webapp" / "templates"


def catalogue(language):
    with (SUPPLIED / f"{language}.po").open("rb") as file:
        return {message.id: message.string for message in read_po(file) if message.id}


@pytest.fixture
def client_in(folder, opened):
    def make(language, own=None):
        edit(folder, "title = ", f'language = "{language}"\ntitle = ')
        if own:
            (folder / "locale").mkdir()
            (folder / "locale" / f"{language}.po").write_text(own, encoding="utf-8")
        return create_app(Participation(opened())).test_client()

    return make


def test_the_catalogues_hold_every_text_of_the_templates_and_starters(folder):
    english, german = catalogue("en"), catalogue("de")
    assert list(english) == list(german)
    assert all(all(text) if isinstance(text, tuple) else text for text in german.values())
    assert "Model-translated" in (SUPPLIED / "de.po").read_text(encoding="utf-8")
    paths = [
        TEMPLATES / "participant.html",
        *TEMPLATES.glob("participant/*"),
        *TEMPLATES.glob("tasks/*"),
    ]
    marked = {
        found[1] for path in paths for found in extract_from_file("jinja2.ext:babel_extract", path)
    }
    lines = {line.strip() for path in folder.glob("*.md") for line in path.read_text().splitlines()}
    assert (marked | lines) - {""} <= set(english)
    assert set(UNTRUE_WHEN) <= lines


def test_a_studys_own_catalogue_comes_first_and_stays_text(client_in):
    client = client_in("de", 'msgid "I do not agree"\nmsgstr "<b>Nein</b>, 100%"')
    page = client.get("/").text
    assert "&lt;b&gt;Nein&lt;/b&gt;, 100%" in page
    assert "Ich willige in die Teilnahme ein" in page
    assert "Nicht gefunden" in client.get("/nowhere", headers={"Accept": "text/html"}).text


def test_a_new_language_says_what_it_lacks(client_in, caplog, opened):
    page = client_in("ar", 'msgid "Start"\nmsgstr "ابدأ"').get("/").text
    assert '<html lang="ar" dir="rtl">' in page
    assert "will be in English" in caplog.text
    assert opened().settings.recruit.prolific.fluent_in == ["Arabic"]


@pytest.mark.parametrize(
    ("language", "own", "cause"),
    [
        ("fr", None, "no catalogue for the language 'fr'"),
        ("German", None, "not a language's code"),
        ("de", 'msgid "You get %(sum)s instead."\nmsgstr "Nichts."', "placeholders"),
        ("de", "Start = Los", "not a gettext catalogue"),
    ],
)
def test_a_language_that_cannot_be_shown_is_refused(client_in, language, own, cause):
    with pytest.raises(InputError, match=cause):
        client_in(language, own)
