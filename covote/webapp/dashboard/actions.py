"""What the dashboard's forms do."""

from functools import partial

from flask import Blueprint, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue as Reply
from werkzeug import Response

from covote.core.money import to_cents
from covote.operations import erasure
from covote.operations.exclusion import set_exclusion
from covote.operations.pay import pay_up_to, review_pay
from covote.operations.results import analyse_study, export_study
from covote.study.folder import Study
from covote.study.participants.admission import pause_entry
from covote.webapp.dashboard.jobs import pay_job, results_job
from covote.webapp.dashboard.views import PERSON, existing
from covote.webapp.dashboard.watch import Watch
from covote.webapp.dashboard.wording import link, shows_test_runs

MAX_FIELD_LENGTH = 500


def add_actions(blueprint: Blueprint, study: Study, watch: Watch) -> None:
    def done(message: str, address: str) -> Response:
        watch.forget()
        flash(message)
        return redirect(address, 303)

    @blueprint.post("/entry/<any(pause, resume):change>")
    def entry(change: str) -> Reply:
        with study.database.write() as connection:
            pause_entry(connection, change == "pause")
        return done(
            "Entry is paused." if change == "pause" else "Entry is open.", link(".overview")
        )

    @blueprint.post("/find")
    def find() -> Reply:
        """By POST, so that a recruiter's id is in no address or log."""
        person = erasure.find_person(study, _field("clue"))
        watch.forget()
        return redirect(url_for(".person", pseudonym=person.pseudonym), 303)

    @blueprint.post(f"{PERSON}/exclude")
    def exclude(pseudonym: str) -> Reply:
        existing(study, pseudonym)
        set_exclusion(study, pseudonym, _field("reason"))
        message = "Excluded. Their slot is free, and their pay does not change."
        return done(message, url_for(".person", pseudonym=pseudonym))

    @blueprint.post(f"{PERSON}/include")
    def include(pseudonym: str) -> Reply:
        existing(study, pseudonym)
        set_exclusion(study, pseudonym, None)
        message = "No longer excluded. The first finisher of a slot is counted."
        return done(message, url_for(".person", pseudonym=pseudonym))

    @blueprint.post(f"{PERSON}/erase")
    def erase(pseudonym: str) -> Reply:
        existing(study, pseudonym)
        if _field("confirmation") != pseudonym:
            abort(400, "That is not this participant's pseudonym, so nothing was erased.")
        erasure.erase(study, pseudonym)
        message = "Erased. Delete or remake earlier exports, results and backups too."
        return done(message, url_for(".person", pseudonym=pseudonym))

    @blueprint.post("/pay/review")
    def review() -> Reply:
        pay_job(study).start(review_pay)
        return redirect(url_for(".pay"), 303)

    @blueprint.post("/pay/send")
    def send() -> Reply:
        pay_job(study).start(partial(pay_up_to, at_most=to_cents(_field("most"))))
        return redirect(url_for(".pay"), 303)

    @blueprint.post("/results/<any(report, export):kind>")
    def make(kind: str) -> Reply:
        job = results_job(study, kind, shows_test_runs())
        operation = analyse_study if kind == "report" else export_study
        job.start(partial(operation, out=job.folder, test_runs=job.test_runs))
        return redirect(link(".results"), 303)


def _field(name: str) -> str:
    text = request.form.get(name, "").strip()
    if not 0 < len(text) <= MAX_FIELD_LENGTH or "\0" in text:
        abort(400, f"Fill in the field with 1 to {MAX_FIELD_LENGTH} characters of text.")
    return text
