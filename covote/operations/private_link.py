"""Finds the way back in for a participant who has lost their private link."""

from covote.core.errors import InputError
from covote.operations.erasure import find_person
from covote.recruiting.links import private_link
from covote.study.folder import Study


def find_private_link(study: Study, clue: str) -> str:
    """`clue` is their id, pseudonym or completion code."""
    person = find_person(study, clue)
    if link := private_link(study, person):
        return link
    raise InputError(f"{person.pseudonym} was erased or is a test run, and so has no link.")
