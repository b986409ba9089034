"""The list of participants, and a page for each, on which to exclude or erase them."""

import math
from collections.abc import Callable

from flask import Response, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue as Reply
from sqlalchemy import select

from covote.core.errors import InputError
from covote.monitoring.roster import Line
from covote.monitoring.trail import trail
from covote.operations import erasure
from covote.operations.exclusion import set_exclusion
from covote.recruiting.links import private_link
from covote.study.database import StorageError
from covote.study.database.schema import items, participants
from covote.study.folder import Study
from covote.webapp.api import bare_picture
from covote.webapp.dashboard.site import Site, field
from covote.webapp.dashboard.wording import shows_test_runs

PAGE_ROWS = 100
PERSON = "/participants/<pseudonym>"

# Those most worth a look come first.
ORDERS: dict[str, Callable[[Line], float]] = {
    "newest": lambda line: -line.id,
    "answers": lambda line: -line.answers,
    "accuracy": lambda line: line.right / line.graded if line.graded else math.inf,
    "speed": lambda line: line.median_ms if line.answers else math.inf,
    "run": lambda line: -line.longest_run,
    "away": lambda line: -line.away_ms,
    "flags": lambda line: -len(line.flags),
}


def add_routes(site: Site) -> None:
    study = site.study

    @site.blueprint.get("/participants")
    def people() -> str:
        everyone = site.watch.status(shows_test_runs()).people
        order = order if (order := request.args.get("order", "")) in ORDERS else "newest"
        pages = max(math.ceil(len(everyone) / PAGE_ROWS), 1)
        page = min(max(request.args.get("page", 1, int), 1), pages)
        lines = sorted(everyone, key=ORDERS[order])[(page - 1) * PAGE_ROWS :][:PAGE_ROWS]
        return site.render("people", lines=lines, order=order, page=page, pages=pages)

    @site.blueprint.get(PERSON)
    def person(pseudonym: str) -> str:
        test_run, found = _is_test_run(study, pseudonym), trail(study, pseudonym)
        return site.render("person", test_run, trail=found, key=private_link(study, found.person))

    @site.blueprint.get("/pictures/<int(max=2147483647):item_id>")
    def picture(item_id: int) -> Response:
        with study.database.read() as connection:
            file = connection.scalar(select(items.c.file).where(items.c.id == item_id))
        return bare_picture(study.stored_stimuli.checked(file or abort(404)))

    @site.blueprint.post("/find")
    def find() -> Reply:
        """By POST, so that a recruiter's id is in no address or log."""
        try:
            found = erasure.find_person(study, field("clue"))
        except StorageError:
            raise
        except InputError:
            flash("Nobody has that pseudonym, id or completion code.", "warning")
            return redirect(url_for(".people"), 303)
        site.watch.forget()
        return redirect(url_for(".person", pseudonym=found.pseudonym), 303)

    @site.action(f"{PERSON}/exclude", then=".person")
    def exclude(pseudonym: str) -> str:
        _is_test_run(study, pseudonym)
        set_exclusion(study, pseudonym, field("reason"))
        if study.settings.team:
            return "Excluded. Their answers no longer count."
        return "Excluded. Their slot is free, and their pay does not change."

    @site.action(f"{PERSON}/include", then=".person")
    def include(pseudonym: str) -> str:
        _is_test_run(study, pseudonym)
        set_exclusion(study, pseudonym, None)
        slots = " The first finisher of a slot is counted." * (not study.settings.team)
        return f"No longer excluded.{slots}"

    @site.action(f"{PERSON}/erase", then=".person")
    def erase(pseudonym: str) -> str:
        _is_test_run(study, pseudonym)
        if field("confirmation") != pseudonym:
            raise InputError("That is not this participant's pseudonym, so nothing was erased.")
        erasure.erase(study, pseudonym)
        return "Erased. Delete or remake the exports, results and backups that you keep elsewhere."


def _is_test_run(study: Study, pseudonym: str) -> bool:
    """An unknown participant gives 404."""
    named = select(participants.c.test_run).where(participants.c.pseudonym == pseudonym)
    with study.database.read() as connection:
        test_run = connection.scalar(named) if pseudonym.isprintable() else None
    if test_run is None:
        abort(404, "This study has no such participant.")
    return bool(test_run)
