"""The dashboard's pages and downloads. They change nothing."""

import math
from collections.abc import Callable

from flask import Blueprint, Response, abort, render_template, request, send_file
from sqlalchemy import select

from covote.monitoring.roster import Line
from covote.monitoring.trail import trail
from covote.payment.sheet import SHEET
from covote.study.database.schema import items, participants
from covote.study.folder import Study
from covote.webapp.api import bare_picture
from covote.webapp.dashboard.curve import draw_curve
from covote.webapp.dashboard.jobs import pay_job, results_job
from covote.webapp.dashboard.watch import Watch
from covote.webapp.dashboard.wording import shows_test_runs

PAGE_ROWS = 100
REPORT_POLICY = (
    "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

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

PERSON = "/participants/<pseudonym>"


def existing(study: Study, pseudonym: str) -> bool:
    """Whether the participant is a test run. An unknown one gives 404."""
    named = select(participants.c.test_run).where(participants.c.pseudonym == pseudonym)
    with study.database.read() as connection:
        test_run = connection.scalar(named) if pseudonym.isprintable() else None
    if test_run is None:
        abort(404, "This study has no such participant.")
    return bool(test_run)


def add_views(blueprint: Blueprint, study: Study, watch: Watch) -> None:
    @blueprint.get("/")
    def overview() -> str:
        status = watch.status(shows_test_runs())
        curve = status.outlook and draw_curve(status.outlook, study.settings.pay.currency)
        return render_template("dashboard/overview.html", status=status, curve=curve)

    @blueprint.get("/participants")
    def people() -> str:
        status = watch.status(shows_test_runs())
        order = order if (order := request.args.get("order", "")) in ORDERS else "newest"
        pages = max(math.ceil(len(status.people) / PAGE_ROWS), 1)
        page = min(max(request.args.get("page", 1, int), 1), pages)
        lines = sorted(status.people, key=ORDERS[order])[(page - 1) * PAGE_ROWS :][:PAGE_ROWS]
        return render_template(
            "dashboard/people.html", status=status, lines=lines, order=order, page=page, pages=pages
        )

    @blueprint.get(PERSON)
    def person(pseudonym: str) -> str:
        test_run = existing(study, pseudonym)
        status = watch.status(test_run)
        line = next((line for line in status.people if line.pseudonym == pseudonym), None)
        return render_template(
            "dashboard/person.html",
            status=status,
            line=line,
            trail=trail(study, pseudonym),
            test_runs=test_run,
        )

    @blueprint.get("/pictures/<int(max=2147483647):item_id>")
    def picture(item_id: int) -> Response:
        with study.database.read() as connection:
            file = connection.scalar(select(items.c.file).where(items.c.id == item_id))
        return bare_picture(study.stimuli / (file or abort(404)))

    @blueprint.get("/pay")
    def pay() -> str:
        return render_template(
            "dashboard/pay.html",
            status=watch.status(False),
            job=pay_job(study),
            has_sheet=(study.folder / SHEET).exists(),
            test_runs=False,
        )

    @blueprint.get("/pay/sheet")
    def payout_sheet() -> Response:
        path = study.folder.resolve() / SHEET
        return send_file(path, as_attachment=True) if path.exists() else abort(404)

    @blueprint.get("/results")
    def results() -> str:
        return render_template(
            "dashboard/results.html",
            status=watch.status(shows_test_runs()),
            report=results_job(study, "report", shows_test_runs()),
            export=results_job(study, "export", shows_test_runs()),
        )

    @blueprint.get("/results/<any(report, export):kind>/<name>")
    def result(kind: str, name: str) -> Response:
        job = results_job(study, kind, shows_test_runs())
        ending, path = job.ending, job.folder / name
        if not (ending and ending.result and name in ending.result.names and path.is_file()):
            abort(404, "That has not been made yet.")
        response = send_file(path, as_attachment=path.suffix == ".csv")
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response
