"""Builds the application, with the headers and error replies that every route shares."""

import logging
import mimetypes

from flask import Flask, Response, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from covote.core.errors import InputError
from covote.recruiters import entry_exit_of
from covote.recruiting.readiness import proof_of_study
from covote.study import refusals
from covote.study.database import StorageError
from covote.study.participants.participation import Participation
from covote.webapp.api import participant_api, rehearsal_api
from covote.webapp.dashboard import dashboard
from covote.webapp.dashboard.access import use_sessions
from covote.webapp.health import Health
from covote.webapp.language import Language
from covote.webapp.pages import participant_pages
from covote.webapp.policy import HEADERS, content_policy
from covote.webapp.rates import Rate

MAX_BODY_BYTES = 512 * 1024
REQUESTS_A_TOKEN = (200, 10)  # so many in so many seconds
TRY_AGAIN = "Please try again in a moment."
OWN_FORMS = content_policy(posts_to=["'self'"])

log = logging.getLogger(__name__)


def create_app(participation: Participation) -> Flask:
    # Windows' registry can call these plain text, which browsers refuse to run or draw.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("image/svg+xml", ".svg")
    mimetypes.add_type("image/webp", ".webp")
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    study = participation.study
    if proxies := study.settings.server.proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_prefix=1)  # type: ignore[method-assign]
    requests = Rate(*REQUESTS_A_TOKEN)
    use_sessions(app, study)
    entry_exit = entry_exit_of(study)
    language = Language(study)
    health = Health(participation)
    app.register_blueprint(dashboard(study))
    app.register_blueprint(participant_pages(participation, entry_exit, language))
    app.register_blueprint(participant_api(participation, entry_exit, language, requests))
    app.register_blueprint(rehearsal_api(participation))

    @app.get("/healthz")
    def healthz() -> dict[str, object]:
        health.refuse_if_unfit()
        if challenge := request.args.get("challenge"):
            return {"status": "ok", "proof": proof_of_study(study, challenge)}
        return {"status": "ok"}

    @app.after_request
    def add_headers(response: Response) -> Response:
        if request.blueprint == "dashboard":
            response.headers.setdefault("Content-Security-Policy", OWN_FORMS)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = HEADERS["Cache-Control"]  # over `send_file`'s own
        return response

    @app.errorhandler(refusals.RefusalError)
    def refused(error: refusals.RefusalError) -> tuple[Response, int]:
        if isinstance(error, refusals.StaleServerError):
            log.error("%s", error)
        return jsonify(error=error.code, message=str(error)), error.status

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> tuple[Response, int]:
        fault = error.errors()[0]
        message = f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}"
        return jsonify(error="malformed", message=message), 400

    @app.errorhandler(HTTPException)
    def unroutable(error: HTTPException) -> ResponseReturnValue:
        if request.blueprint == "dashboard":
            return _trouble_page(error.description, error.code or 500)
        if _wants_a_page():
            advice = "Check the link that you were given." if error.code == 404 else ""
            return _plain_page(language, error.name, advice or error.description), error.code or 500
        return jsonify(error=error.name.lower(), message=error.description), error.code or 500

    @app.errorhandler(OSError)
    @app.errorhandler(InputError)
    def unavailable(error: Exception) -> ResponseReturnValue:
        if g.get("admitted"):
            passing = isinstance(error, StorageError | OSError)
            return _trouble_page(str(error), 503 if passing else 400)
        # The cause can name a file or quote an answer, so only the researcher sees it.
        log.error("A request must be tried again: %s", error)
        if _wants_a_page():
            return _plain_page(language, "The study cannot be reached just now", TRY_AGAIN), 503
        return jsonify(error="unavailable", message=TRY_AGAIN), 503

    return app


def _wants_a_page() -> bool:
    """A browser names HTML when it opens an address, and not when a script fetches one."""
    return "text/html" in request.accept_mimetypes.values()


def _plain_page(language: Language, heading: str, message: str | None) -> str:
    return render_template("trouble.html", language=language, heading=heading, message=message)


def _trouble_page(message: str | None, status: int) -> ResponseReturnValue:
    return render_template("dashboard/trouble.html", message=message), status
