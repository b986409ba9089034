"""The report and the export. Neither is offered once someone in it has withdrawn or been erased."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from flask import Response, abort, request, send_file

from covote.core.errors import InputError
from covote.monitoring.basis import Basis, basis_of
from covote.operations.results import analyse_study, export_study
from covote.operations.written import Written
from covote.study.folder import Study
from covote.webapp.dashboard.jobs import Ending, Job, JobState
from covote.webapp.dashboard.site import Site
from covote.webapp.dashboard.wording import shows_test_runs

MAX_ATTEMPTS = 3
REPORT_POLICY = (
    "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
OPERATIONS = {"report": analyse_study, "export": export_study}


@dataclass(frozen=True)
class Made:
    written: Written
    basis: Basis


@dataclass(frozen=True)
class Shelf:
    """What there is of one kind."""

    state: JobState[Made]
    written: Written | None = None  # if it is on offer
    is_stale: bool = False


def add_routes(site: Site) -> None:
    def job_of(kind: str) -> Job[Made]:
        return Job(site.study, kind, Ending[Made], shows_test_runs())

    @site.blueprint.get("/results")
    def results() -> str:
        return site.render("results", shelves={kind: _shelf(job_of(kind)) for kind in OPERATIONS})

    @site.action("/results/<any(report, export):kind>", then=".results")
    def make(kind: str) -> None:
        job = job_of(kind)
        job.start(partial(make_results, kind=kind, out=job.folder, test_runs=job.test_runs))

    @site.blueprint.get("/results/<any(report, export):kind>/<name>")
    def result(kind: str, name: str) -> Response:
        written = _shelf(job := job_of(kind)).written
        if not (written and name in written.names and (path := job.folder / name).is_file()):
            abort(404, f"There is no such file now. Make the {kind} again.")
        opens = path.suffix == ".html" and "download" not in request.args
        response = send_file(path, as_attachment=not opens)
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response


def make_results(study: Study, kind: str, out: Path, test_runs: bool) -> Made:
    """It starts again if someone withdraws or is erased meanwhile."""
    look = partial(basis_of, study, test_runs, counted_only=kind == "report")
    for _ in range(MAX_ATTEMPTS):
        shutil.rmtree(out, ignore_errors=True)
        basis = look()
        try:
            written = OPERATIONS[kind](study, out, test_runs)
        except (InputError, OSError):  # an erasure deletes the folder under it
            if look().departures == basis.departures:
                raise
        else:
            if look().departures == basis.departures:
                return Made(written, basis)
    shutil.rmtree(out, ignore_errors=True)
    raise InputError("People withdrew or were erased each time that it was made. Try again.")


def _shelf(job: Job[Made]) -> Shelf:
    state = job.state()
    if not (state.ending and (made := state.ending.result)):
        return Shelf(state)
    basis = basis_of(job.study, job.test_runs, counted_only=job.kind == "report")
    if basis.departures != made.basis.departures or not job.folder.exists():
        with suppress(InputError):  # it is being made again, which deletes them too
            job.discard(state.ending.key, files_only=True)
        return Shelf(state)
    return Shelf(state, made.written, is_stale=basis != made.basis)
