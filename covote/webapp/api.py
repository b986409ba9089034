"""The JSON API behind the participant's page. A bearer token, never a cookie, says who calls."""

import hmac
import logging
import mimetypes
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field

from covote.study.allocation.balance import MAX_ITEMS, MAX_TRIALS
from covote.study.folder import Study
from covote.study.participants import practice, rehearsed
from covote.study.participants.answers import Answer
from covote.study.participants.entry_exit import EntryExit
from covote.study.participants.identity import Credentials, checked_id
from covote.study.participants.participation import Participation
from covote.study.participants.people import by_token
from covote.study.participants.team_progress import team_progress
from covote.study.refusals import BadLinkError, OutOfTurnError, TooFastError
from covote.study.settings.task import MAX_REPLY_LENGTH
from covote.webapp.confirmer import Confirmer
from covote.webapp.language import Language
from covote.webapp.rates import Rate, caller_address

Reply = dict[str, Any]
Opaque = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
SMALL = f"int(max={MAX_TRIALS})"
NUMBER = f"int(max={MAX_ITEMS})"
CROWDED = (
    "Newcomers from one address are being turned away. Under [server] in study.toml, set `proxies` "
    "if a proxy stands before this server, or raise `entries_per_hour` for a large classroom."
)

log = logging.getLogger(__name__)


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @classmethod
    def read(cls) -> Self:
        return cls.model_validate_json(request.get_data())


class EntryBody(Body):
    id: str
    recruited: bool = True
    keys: list[Opaque] = Field(default=[], max_length=3)
    submission: Opaque | None = None
    browser: Opaque | None = None


class Consent(Body):
    agreed: bool


class Attempt(Body):
    attempt: int = Field(ge=0)
    labels: list[str]
    first: int = Field(default=0, ge=0)


class AnswersBody(Body):
    answers: list[Answer] = Field(min_length=1, max_length=MAX_TRIALS)


class OfTrial(Body):
    trial: int = Field(ge=0, le=MAX_ITEMS)


class LookBody(OfTrial):
    page: Opaque


class Closing(Body):
    replies: dict[str, Annotated[str, Field(max_length=MAX_REPLY_LENGTH, pattern=r"^[^\x00]*$")]]


class Departure(Body):
    query: dict[str, Annotated[str, Field(max_length=2_000, pattern=r"^[^\x00]*$")]]


def participant_api(
    participation: Participation, entry_exit: EntryExit, language: Language, requests: Rate
) -> Blueprint:
    api = Blueprint("api", __name__, url_prefix="/api")
    study = participation.study
    confirmer = Confirmer(study) if entry_exit.service_confirms else None
    entries, warnings = Rate(study.settings.server.entries_per_hour, 3600), Rate(1, 600)

    @api.before_request
    def refuse_early() -> None:
        token = _token()
        if token and not requests.allows(token) and not _holds_secret(study):
            raise TooFastError("Too many requests. Wait a few seconds.")

    def limit_entries() -> None:
        if not entries.allows(caller_address()) and not _holds_secret(study):
            if warnings.allows(""):
                log.warning(CROWDED)
            raise TooFastError("Too many people have entered from this address. Try again later.")

    @api.post("/enter")
    def enter() -> Reply:
        entry = EntryBody.read()
        who = checked_id(entry.id)
        if not (entry_exit.admits(who) if entry.recruited else entry_exit.takes_visitors):
            raise BadLinkError("This is not an id from the study's recruiter.")
        submission = (entry_exit.entry_parameter and entry.submission) or None
        confirm = partial(confirmer.confirm, who, submission) if confirmer else None
        progress = participation.enter(
            who,
            recruited=entry.recruited,
            credentials=Credentials(entry.keys, submission, entry.browser, confirm),
            before_admitting=limit_entries,
        )
        return asdict(progress)

    @api.post("/resume")
    def resume() -> Reply:
        return asdict(participation.resume(_token()))

    @api.post("/consent")
    def consent() -> Reply:
        return asdict(participation.consent(_token(), Consent.read().agreed))

    @api.get(f"/check/<{SMALL}:attempt>/<{SMALL}:position>")
    def check_picture(attempt: int, position: int) -> Response:
        return bare_picture(participation.check_picture(_token(), attempt, position))

    @api.post("/check")
    def check() -> Reply:
        attempt = Attempt.read()
        return asdict(
            participation.grade_check(_token(), attempt.attempt, attempt.labels, attempt.first)
        )

    @api.get(f"/trials/<{NUMBER}:number>")
    def trial_picture(number: int) -> Response:
        return bare_picture(participation.trial_picture(_token(), number))

    @api.post("/answers")
    def answers() -> Reply:
        return {"answered": participation.answer(_token(), AnswersBody.read().answers)}

    @api.post("/first-answer")
    def first_answer() -> Reply:
        answer = Answer.model_validate_json(request.get_data())
        participation.answer_first(_token(), answer)
        return asdict(participation.advice(_token(), answer.trial))

    @api.post("/undo")
    def undo() -> Reply:
        return {"answered": participation.undo(_token(), OfTrial.read().trial)}

    @api.post("/look")
    def look() -> Reply:
        asked = LookBody.read()
        participation.look(_token(), asked.trial, asked.page)
        return {}

    @api.get(f"/advice/<{NUMBER}:number>")
    def advice(number: int) -> Reply:
        return asdict(participation.advice(_token(), number))

    @api.get(f"/feedback/<{NUMBER}:number>")
    def feedback(number: int) -> Reply:
        return {"label": participation.feedback(_token(), number)}

    @api.get(f"/practice/<{SMALL}:number>")
    def practice_picture(number: int) -> Response:
        return bare_picture(practice.practice_picture(participation, _token(), number))

    @api.post(f"/practice/<{SMALL}:number>")
    def practise(number: int) -> Reply:
        return {"label": practice.answer_practice(participation, _token(), number)}

    @api.get("/team")
    def team() -> Reply:
        with study.database.read() as connection:
            if not (person := by_token(connection, _token())).in_team:
                raise OutOfTurnError("This study has no team.")
            return asdict(team_progress(connection, person.test_run))

    @api.post("/closing")
    def closing() -> Reply:
        return asdict(participation.close(_token(), Closing.read().replies))

    @api.post("/withdraw")
    def withdraw() -> Reply:
        return asdict(participation.withdraw(_token()))

    @api.post("/exit")
    def way_out() -> Reply:
        query = Departure.read().query
        submission = (
            query.get(entry_exit.submission_parameter) if entry_exit.submission_parameter else None
        )
        way = entry_exit.way_out(participation.leave(_token(), query, submission or None))
        return asdict(way) | {
            "note": language.sentences(way.note),
            "label": language.plain(way.label),
        }

    return api


def rehearsal_api(participation: Participation) -> Blueprint:
    api = Blueprint("rehearsal", __name__, url_prefix="/api/rehearsal")

    @api.before_request
    def require_secret() -> None:
        if not _holds_secret(participation.study):
            abort(403, "That is not this study's secret.")

    @api.post("/enter")
    def enter() -> Reply:
        return asdict(participation.enter(checked_id(EntryBody.read().id), test_run=True))

    @api.get("/answer-key")
    def answer_key() -> Reply:
        return rehearsed.answer_key(participation, _token(), request.args.get("first", 0, int))

    @api.get("/refit-status")
    def refit_status() -> Reply:
        return rehearsed.refit_status(participation)

    @api.post("/abandon")
    def abandon() -> Reply:
        rehearsed.abandon(participation, _token())
        return {}

    return api


def bare_picture(path: Path) -> Response:
    """Not `send_file`, whose name, date and ETag headers would hint at the class."""
    return Response(path.read_bytes(), mimetype=mimetypes.guess_type(path)[0])


def _holds_secret(study: Study) -> bool:
    given = request.headers.get("X-Covote-Secret", "")
    return hmac.compare_digest(given.encode(), study.secret.encode())


def _token() -> str:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return token if token.isprintable() else ""
