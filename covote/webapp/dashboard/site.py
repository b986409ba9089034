"""What every page of the dashboard is built with."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue as Reply

from covote.core.errors import InputError
from covote.study.database import StorageError
from covote.study.folder import Study
from covote.webapp.dashboard.jobs import Job
from covote.webapp.dashboard.watch import Watch
from covote.webapp.dashboard.wording import link, shows_test_runs

MAX_FIELD_LENGTH = 500
MAX_MESSAGE_LENGTH = 800  # it travels in the cookie

Action = Callable[..., str | None]


class Site:
    def __init__(self, blueprint: Blueprint, study: Study) -> None:
        self.blueprint, self.study, self.watch = blueprint, study, Watch(study)

    def render(
        self, name: str, test_runs: bool | None = None, job: Job[Any] | None = None, **values: Any
    ) -> str:
        """The template gets the study's `status`, and the job's `state` if it has one."""
        test_runs = shows_test_runs() if test_runs is None else test_runs
        state = job.state() if job else None
        status = self.watch.status(test_runs, state.ending.at if state and state.ending else 0)
        return render_template(
            f"dashboard/{name}.html", status=status, test_runs=test_runs, state=state, **values
        )

    def render_alone(self, name: str, **values: Any) -> str:
        """For a page that needs none of the study's `status`, and so does not wait for it."""
        return render_template(f"dashboard/{name}.html", **values)

    def action(
        self, rule: str, then: str, keeping: Sequence[str] = ()
    ) -> Callable[[Action], Action]:
        """Route a form. What it returns or refuses is shown on the page `then`.

        That page gets the parameters of the form's address that `keeping` names.
        """

        def register(act: Action) -> Action:
            @self.blueprint.post(rule)
            @wraps(act)
            def view(**values: str) -> Reply:
                try:
                    if message := act(**values):
                        flash(message, "callout")
                except StorageError:
                    raise
                except InputError as error:
                    flash(str(error)[:MAX_MESSAGE_LENGTH], "warning")
                self.watch.forget()
                person = {key: value for key, value in values.items() if key == "pseudonym"}
                kept = {key: request.args.get(key) for key in keeping}
                return redirect(link(then, **person, **kept), 303)

            return act

        return register


def field(name: str, required: bool = True) -> str:
    text = request.form.get(name, "").strip()
    if (required and not text) or len(text) > MAX_FIELD_LENGTH or "\0" in text:
        raise InputError(f"Fill in the field with 1 to {MAX_FIELD_LENGTH} characters of text.")
    return text


def download(path: Path) -> Response:
    if not path.is_file():
        abort(404, "That has not been made yet.")
    return send_file(path.resolve(), as_attachment=True)
