"""The language of the participants' pages."""

from typing import Annotated

from babel import Locale, UnknownLocaleError
from pydantic import AfterValidator


def locale_of(tag: str) -> Locale:
    return Locale.parse(tag.replace("-", "_"))


def english_name(tag: str) -> str:
    return Locale(locale_of(tag).language).english_name or tag


def _known(tag: str) -> str:
    try:
        return str(locale_of(tag)).replace("_", "-")
    except (UnknownLocaleError, ValueError):
        raise ValueError(
            f'{tag!r} is not a language\'s code. Give one like "de" or "pt-BR".'
        ) from None


LanguageTag = Annotated[str, AfterValidator(_known)]
