"""The participants' pages in the study's language, from gettext catalogues."""

import gettext
import logging
import re
from collections.abc import Sequence
from io import BytesIO, StringIO
from pathlib import Path

from babel import Locale
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po
from markupsafe import Markup, escape

from covote.core.errors import InputError, counted, some
from covote.core.files import read_text
from covote.study.folder import LOCALE, Study
from covote.study.settings.language import locale_of

SUPPLIED = Path(__file__).with_name("locale")
SOURCE = "en"
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")

log = logging.getLogger(__name__)


class Language:
    """A study's own catalogue comes before the supplied one, and English after both."""

    def __init__(self, study: Study) -> None:
        locale = locale_of(study.settings.language)
        self.tag, self.direction = study.settings.language, locale.text_direction
        names = dict.fromkeys([str(locale), self.tag, locale.language])
        wanted = [
            folder / f"{name}.po" for folder in (study.folder / LOCALE, SUPPLIED) for name in names
        ]
        if not (catalogues := [_read(path, locale) for path in wanted if path.is_file()]):
            raise InputError(
                f"There is no catalogue for the language {self.tag!r}. Covote has "
                f"{some(sorted(path.stem for path in SUPPLIED.glob('*.po')))}. Copy "
                f"{SUPPLIED / SOURCE}.po to {wanted[0]}, and translate it there."
            )
        self._translations = gettext.NullTranslations()
        for catalogue in catalogues:
            write_mo(compiled := BytesIO(), catalogue)
            self._translations.add_fallback(gettext.GNUTranslations(BytesIO(compiled.getvalue())))
        if locale.language != SOURCE and (lacking := self._untranslated()):
            log.warning(
                "%s will be in English, such as %r. Translate them in %s.",
                counted(len(lacking), "text"),
                lacking[0],
                wanted[0],
            )

    def plain(self, text: str) -> str:
        return self._translations.gettext(text) if text else ""

    def sentences(self, text: str) -> str:
        """For a text that was put together from whole sentences."""
        return " ".join(map(self.plain, re.split(r"(?<=\.) ", text)))

    def markup(self, text: str, /, **values: object) -> Markup:
        """The translation is text. Only a value can be markup."""
        return _filled(self.plain(text), values)

    def counted(self, one: str, many: str, number: int, /, **values: object) -> Markup:
        return _filled(self._translations.ngettext(one, many, number), {"num": number, **values})

    def _untranslated(self) -> list[str]:
        source = _read(SUPPLIED / f"{SOURCE}.po", Locale(SOURCE))
        texts = [message.id for message in source if isinstance(message.id, str)]
        return [text for text in texts if " " in text and self.plain(text) == text]


def _filled(text: str, values: dict[str, object]) -> Markup:
    return Markup(_PLACEHOLDER.sub(lambda found: escape(values[found[1]]), escape(text)))


def _read(path: Path, locale: Locale) -> Catalog:
    try:
        catalogue = read_po(StringIO(read_text(path)), locale, abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise InputError(f"{path} is not a gettext catalogue: {error}") from None
    for message in catalogue:
        source = _forms(message.id)[-1]
        wanted = set(_PLACEHOLDER.findall(source))
        for text in filter(None, _forms(message.string or "")):
            given = set(_PLACEHOLDER.findall(text))
            if source and not wanted - {"num"} <= given <= wanted:
                raise InputError(
                    f"{path}, line {message.lineno}: the translation must keep the placeholders "
                    f"of {source!r}, and add none."
                )
    return catalogue


def _forms(text: str | Sequence[str]) -> Sequence[str]:
    """A counted text has several."""
    return [text] if isinstance(text, str) else text
