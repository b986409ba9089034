"""The researcher's consent form, instructions and debrief, as the page shows them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from covote.core.errors import InputError
from covote.core.files import read_text
from covote.study.folder import TEXTS, Study
from covote.study.settings.procedure import Procedure

PICTURES = "pictures"  # the address under which the texts' pictures are served
# Lines of the starter texts, which are left out where a setting makes them untrue.
UNTRUE_WHEN: dict[str, Callable[[Procedure], bool]] = {
    "It stays on the screen for as long as you need.": lambda one: one.one_look,
    "You can change your choice until the next step.": lambda one: one.confidence == "none",
    "3. **Say how confident you are:** low, medium or high. The next picture then appears.": (
        lambda one: one.confidence != "levels" or one.advice == "after" or one.feedback
    ),
    "Be as accurate as you can, and give your best guess when you cannot tell.": (
        lambda one: one.abstain
    ),
    "You will not be told whether you were right.": lambda one: one.feedback,
}

_markdown = MarkdownIt("js-default")  # tables on, raw HTML off


def render_texts(study: Study, translate: Callable[[str], str] = str) -> dict[str, Markup]:
    """Read afresh each time, so that a change of wording needs no restart.

    A line that the catalogue has, as it has those of the starter texts, is translated.
    """
    rendered = {}
    for name, text in _read_texts(study).items():
        lines = [
            line.replace(line.strip(), translate(line.strip()), 1)
            for line in text.splitlines()
            if not _is_untrue(line.strip(), study)
        ]
        tokens = _markdown.parse("\n".join(lines))
        for image in _images(tokens):
            if (file := _file_of(image)) is not None:
                image.attrSet("src", f"{PICTURES}/{quote(file)}")
        rendered[name] = Markup(_markdown.renderer.render(tokens, _markdown.options, {}))
    return rendered


def named_pictures(study: Study) -> set[str]:
    """The files that the texts show, relative to the study's folder."""
    return {file for _, image in _all_images(study) if (file := _file_of(image)) is not None}


def picture_faults(study: Study) -> list[str]:
    return [
        f"{study.folder / name}.md shows {unquote(str(image.attrs['src']))}, which is not a file "
        "in the study's folder. Put the picture there, and give its path from that folder."
        for name, image in _all_images(study)
        if not str(image.attrs["src"]).startswith("data:")
        and not ((file := _file_of(image)) and (study.folder / file).is_file())
    ]


def _read_texts(study: Study) -> dict[str, str]:
    """A team needs only the consent form, and that only if it is asked for consent."""
    texts = {}
    for name in TEXTS:
        path = study.folder / f"{name}.md"
        is_needed = not study.settings.team or (name == "consent" and study.settings.asks_consent)
        if text := read_text(path).strip("\n") if is_needed or path.exists() else "":
            texts[name] = text
        if is_needed and not text.strip():
            raise InputError(f"{path} is empty. Write the {name} there.")
    return texts


def _is_untrue(line: str, study: Study) -> bool:
    return line in UNTRUE_WHEN and any(map(UNTRUE_WHEN[line], study.settings.procedures.values()))


def _all_images(study: Study) -> Iterator[tuple[str, Token]]:
    for name, text in _read_texts(study).items():
        yield from ((name, image) for image in _images(_markdown.parse(text)))


def _images(tokens: list[Token]) -> list[Token]:
    return [child for token in tokens for child in token.children or () if child.type == "image"]


def _file_of(image: Token) -> str | None:
    """None for an address, or a path that leaves the study's folder."""
    path = Path(unquote(str(image.attrs["src"])).replace("\\", "/"))
    is_inside = path.parts and not path.anchor and ".." not in path.parts
    return path.as_posix() if is_inside and ":" not in path.parts[0] else None
