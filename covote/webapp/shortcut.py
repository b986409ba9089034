"""Serves a trial's picture and stores its answer without Flask, which costs as much again.

These two are nearly all of a study's requests. One of an unusual form goes on to the route in
`api.py`. One that fails here goes there with its error, so that Flask words the reply.
"""

import json
import mimetypes
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from covote.study.participants.participation import Participation
from covote.webapp.api import FAILURE, AnswersBody
from covote.webapp.policy import HEADERS
from covote.webapp.rates import Rate

PICTURE = re.compile(r"/api/trials/([0-9]{1,4})")
BEARER = re.compile(r"Bearer ([\w-]+)")
SHORT_LENGTH = re.compile(r"[0-9]{1,4}")


class Shortcut:
    def __init__(self, app: WSGIApplication, participation: Participation, requests: Rate) -> None:
        self._app, self._participation, self._requests = app, participation, requests

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            reply = self._reply(environ)
        except Exception as error:
            reply, environ[FAILURE] = None, error
        if reply is None:
            return self._app(environ, start_response)
        kind, body = reply
        content = [("Content-Type", kind), ("Content-Length", str(len(body)))]
        start_response("200 OK", [*content, *HEADERS.items()])
        return [body]

    def _reply(self, environ: WSGIEnvironment) -> tuple[str, bytes] | None:
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        picture = PICTURE.fullmatch(path) if method == "GET" else None
        length = SHORT_LENGTH.fullmatch(environ.get("CONTENT_LENGTH", ""))
        answers = length if (method, path) == ("POST", "/api/answers") else None
        bearer = BEARER.fullmatch(environ.get("HTTP_AUTHORIZATION", ""))
        if not (bearer and (picture or answers) and self._requests.allows(bearer[1])):
            return None
        if picture:
            file = self._participation.trial_picture(bearer[1], int(picture[1]))
            return str(mimetypes.guess_type(file.name)[0]), file.read_bytes()
        body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        answered = self._participation.answer(
            bearer[1], AnswersBody.model_validate_json(body).answers
        )
        return "application/json", json.dumps({"answered": answered}).encode()
