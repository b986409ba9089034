"""Builds the application, with the headers and error replies that every route shares."""

import logging
import mimetypes
from pathlib import Path

from flask import Flask, Response, jsonify, request
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException

from covote.core.errors import InputError
from covote.recruiters import doorway_of
from covote.study import refusals
from covote.study.participation import Participation
from covote.study.recruiting.readiness import proof_of_study
from covote.webapp.api import participant_api, rehearsal_api
from covote.webapp.pages import participant_pages
from covote.webapp.policy import content_policy

PACKAGE = Path(__file__).parent.parent
MAX_BODY_BYTES = 512 * 1024
STATUS = {
    refusals.MalformedError: 400,
    refusals.UnknownTokenError: 401,
    refusals.BarredError: 403,
    refusals.BadLinkError: 403,
    refusals.ClosedError: 409,
    refusals.OutOfTurnError: 409,
    refusals.StudyFullError: 409,
    refusals.StaleServerError: 503,
}

log = logging.getLogger(__name__)


def create_app(participation: Participation) -> Flask:
    # Windows' registry can call these plain text, which browsers refuse to run or draw.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("image/svg+xml", ".svg")
    mimetypes.add_type("image/webp", ".webp")
    app = Flask("covote", root_path=str(PACKAGE))
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    doorway = doorway_of(participation.study)
    app.register_blueprint(participant_pages(participation, doorway))
    app.register_blueprint(participant_api(participation, doorway))
    app.register_blueprint(rehearsal_api(participation))

    @app.get("/healthz")
    def healthz() -> dict[str, object]:
        if challenge := request.args.get("challenge"):
            return {"status": "ok", "proof": proof_of_study(participation.study, challenge)}
        return {"status": "ok"}

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", content_policy())
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"  # the address holds the worker's id
        return response

    @app.errorhandler(refusals.RefusalError)
    def refused(error: refusals.RefusalError) -> tuple[Response, int]:
        if isinstance(error, refusals.StaleServerError):
            log.error("%s", error)
        return jsonify(error=error.code, message=str(error)), STATUS[type(error)]

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> tuple[Response, int]:
        fault = error.errors()[0]
        message = f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}"
        return jsonify(error="malformed", message=message), 400

    @app.errorhandler(HTTPException)
    def unroutable(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.name.lower(), message=error.description), error.code or 500

    @app.errorhandler(OperationalError)
    @app.errorhandler(OSError)
    @app.errorhandler(InputError)
    def unavailable(error: Exception) -> tuple[Response, int]:
        # The cause can name a file or quote an answer, so only the researcher sees it.
        log.error("A request must be tried again: %s", getattr(error, "orig", error))
        return jsonify(error="unavailable", message="Please try again in a moment."), 503

    return app
