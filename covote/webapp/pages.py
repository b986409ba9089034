"""The participant's page, and its preview."""

import math
from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image
from sqlalchemy import select

from covote.core.errors import InputError
from covote.core.files import read_text
from covote.core.money import money
from covote.imaging.categories import IMAGENET_INDICES
from covote.study.allocation.trial_lists import PRELOAD
from covote.study.database.schema import items
from covote.study.folder import TEXTS, Study
from covote.study.launch import CLAIM_HOURS
from covote.study.participants.admission import QUIET_SECONDS
from covote.study.participants.entry_exit import EntryExit
from covote.study.participants.participation import Participation
from covote.study.settings.recruit import PREVIEW_QUERY
from covote.study.settings.task import MAX_REPLY_LENGTH
from covote.webapp.api import bare_picture
from covote.webapp.policy import content_policy

MAX_COLUMNS = 6
FRAME_PIXELS = 448  # the side of the usual frame on a desktop
SAMPLED_PICTURES = 100

_markdown = MarkdownIt("js-default")  # tables on, raw HTML off


def render_texts(study: Study) -> dict[str, Markup]:
    """Read afresh each time, so that a change of wording needs no restart."""
    texts = {}
    for name in TEXTS:
        path = study.folder / f"{name}.md"
        if study.settings.team and not path.exists():
            continue
        if not (text := read_text(path)).strip():
            raise InputError(f"{path} is empty. Write the {name} there.")
        texts[name] = Markup(_markdown.render(text))
    return texts


def grid_columns(classes: int) -> int:
    return classes if classes <= 3 else min(math.ceil(math.sqrt(classes)), MAX_COLUMNS)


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


def participant_pages(participation: Participation, entry_exit: EntryExit) -> Blueprint:
    pages = Blueprint("pages", __name__)
    study, settings = participation.study, participation.study.settings
    render_texts(study)  # a missing text stops the start, not the first participant
    large_pictures = has_large_pictures(study)

    policy = content_policy(
        framed_by=[*entry_exit.framed_by, *settings.recruit.framed_by], posts_to=entry_exit.posts_to
    )

    def page(preview: bool) -> Response:
        html = render_template(
            "participant.html",
            settings=settings,
            texts=render_texts(study),
            icons=IMAGENET_INDICES,
            columns=grid_columns(len(settings.design.classes)),
            large_pictures=large_pictures,
            max_reply_length=MAX_REPLY_LENGTH,
            preview=preview,
            money=partial(money, currency=settings.pay.currency),
            turned_away=entry_exit.turned_away,
            reward_note=entry_exit.reward_note,
            claim_hours=CLAIM_HOURS,
            digits_spell=any(map(str.isdigit, "".join(settings.design.classes))),
            config={
                "task": settings.design.task,
                "preview": preview,
                "trials": settings.design.trials,
                "check": settings.check.model_dump(),
                "asks": bool(settings.questions),
                "idParameters": entry_exit.id_parameters,
                "entryParameter": entry_exit.entry_parameter,
                "preload": PRELOAD,
                "quietSeconds": min(QUIET_SECONDS, 60 * settings.timing.idle_minutes),
            },
        )
        return Response(html, headers={"Content-Security-Policy": policy})

    @pages.get("/")
    def entry() -> Response:
        return page(preview=PREVIEW_QUERY in request.args.items())

    @pages.get("/preview")
    def preview() -> Response:
        return page(preview=True)

    @pages.get("/preview/<int:number>")
    def preview_picture(number: int) -> Response:
        """Never a trial's picture, which a participant must meet only once."""
        if pool := participation.check.pool:
            return bare_picture(pool[number % len(pool)].path)
        return Response(render_template("placeholder.svg"), mimetype="image/svg+xml")

    return pages
