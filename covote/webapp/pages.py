"""The participant's page, and its preview."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from sqlalchemy import select

from covote.core.money import money
from covote.study.allocation.trial_lists import PRELOAD
from covote.study.database.schema import ABSTENTIONS, SLIDER_TOP, items
from covote.study.design import stored_design
from covote.study.folder import Study
from covote.study.launch import CLAIM_HOURS
from covote.study.participants.admission import QUIET_SECONDS
from covote.study.participants.entry_exit import EntryExit
from covote.study.participants.participation import Participation
from covote.study.participants.progress import for_the_page
from covote.study.settings import Settings
from covote.study.settings.recruit import PREVIEW_QUERY
from covote.study.settings.task import MAX_REPLY_LENGTH
from covote.study.tasks import task_of
from covote.webapp.api import bare_picture
from covote.webapp.choices import ClassButtons
from covote.webapp.illustrations import MASKS, illustrations
from covote.webapp.language import Language
from covote.webapp.policy import content_policy
from covote.webapp.texts import picture_faults, render_texts

FRAME_PIXELS = 448  # the side of the usual frame on a desktop
SAMPLED_PICTURES = 100
TEAM_PRELOAD = 1  # A picture that is loaded has been dealt, by priorities that go stale.

log = logging.getLogger(__name__)


def has_large_pictures(study: Study) -> bool:
    """Decided for the whole study, so that the buttons stay where they are between trials."""
    with study.database.read() as connection:
        sample = select(items.c.file).order_by(items.c.digest).limit(SAMPLED_PICTURES)
        files = connection.scalars(sample).all()
    for file in files:
        with suppress(OSError), Image.open(study.stimuli / file) as picture:
            if max(picture.size) > FRAME_PIXELS:
                return True
    return False


def participant_pages(
    participation: Participation, entry_exit: EntryExit, language: Language
) -> Blueprint:
    pages = Blueprint("pages", __name__)
    study, settings = participation.study, participation.study.settings
    pages.register_blueprint(illustrations(study))
    for fault in picture_faults(study):  # a missing text stops the start here
        log.warning("%s", fault)
    large_pictures = has_large_pictures(study)

    policy = content_policy(
        framed_by=[*entry_exit.framed_by, *settings.recruit.framed_by], posts_to=entry_exit.posts_to
    )

    def page(preview: bool, group: str | None = None) -> Response:
        classes, texts = task_of(study).answers, render_texts(study, language.plain)
        if settings.team:
            with study.database.read() as connection:
                classes = stored_design(connection).classes
        config = _config(settings, entry_exit) | {"classes": classes, "preview": preview}
        config["instructed"] = "instructions" in texts
        if preview:
            shown = settings.experiment.common if group is None else settings.procedures[group]
            config["procedure"] = for_the_page(shown)
        html = render_template(
            "participant.html",
            _=language.markup,
            gettext=language.plain,
            ngettext=language.counted,
            language=language,
            settings=settings,
            texts=texts,
            choices=ClassButtons.of(study, classes),
            abstentions=ABSTENTIONS,
            slider_top=SLIDER_TOP,
            large_pictures=large_pictures,
            max_reply_length=MAX_REPLY_LENGTH,
            preview=preview,
            group=group,
            money=partial(money, currency=settings.pay.currency),
            turned_away=language.sentences(entry_exit.turned_away),
            reward_note=entry_exit.reward_note,
            claim_hours=CLAIM_HOURS,
            config=config,
        )
        return Response(html, headers={"Content-Security-Policy": policy})

    @pages.get("/")
    def entry() -> Response:
        return page(preview=PREVIEW_QUERY in request.args.items())

    @pages.get("/preview")
    def preview() -> Response:
        group = request.args.get("group", next(iter(settings.procedures)))
        if group not in settings.procedures:
            abort(404)
        return page(preview=True, group=group)

    @pages.get("/preview/<int:number>")
    def preview_picture(number: int) -> Response:
        """Never a trial's picture, which a participant must meet only once."""
        if pool := participation.check.pool:
            return bare_picture(pool[number % len(pool)].path)
        return Response(render_template("placeholder.svg"), mimetype="image/svg+xml")

    return pages


def _config(settings: Settings, entry_exit: EntryExit) -> dict[str, Any]:
    """What the page's scripts know before anyone has entered, and so nothing of the groups."""
    return {
        "task": settings.design.task,
        "trials": settings.design.trials + settings.session.catch,
        "team": bool(settings.team),
        "asksConsent": settings.asks_consent,
        "check": settings.check.model_dump(),
        "session": settings.session.model_dump(include={"practice", "break_every", "phones"}),
        "leastScreen": max(one.size_px or 0 for one in settings.procedures.values()),
        "masks": MASKS,
        "asks": bool(settings.questions),
        "idParameters": entry_exit.id_parameters,
        "entryParameter": entry_exit.entry_parameter,
        "preload": TEAM_PRELOAD if settings.team else PRELOAD,
        "quietSeconds": min(QUIET_SECONDS, 60 * settings.timing.idle_minutes),
    }
