"""The participant's page, and its preview."""

import math
from functools import partial

from flask import Blueprint, Response, render_template, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from covote.core.errors import InputError
from covote.core.files import read_text
from covote.core.money import money
from covote.imaging.categories import IMAGENET_INDICES
from covote.study.folder import TEXTS, Study
from covote.study.participants.entry_exit import EntryExit
from covote.study.participants.participation import Participation
from covote.study.settings.recruit import PREVIEW_QUERY
from covote.study.settings.task import MAX_REPLY_LENGTH
from covote.webapp.api import bare_picture
from covote.webapp.policy import content_policy

MAX_COLUMNS = 6

_markdown = MarkdownIt("js-default")  # tables on, raw HTML off


def render_texts(study: Study) -> dict[str, Markup]:
    """Read afresh each time, so that a change of wording needs no restart."""
    texts = {}
    for name in TEXTS:
        path = study.folder / f"{name}.md"
        if not (text := read_text(path)).strip():
            raise InputError(f"{path} is empty. Write the {name} there.")
        texts[name] = Markup(_markdown.render(text))
    return texts


def grid_columns(classes: int) -> int:
    return classes if classes <= 3 else min(math.ceil(math.sqrt(classes)), MAX_COLUMNS)


def participant_pages(participation: Participation, entry_exit: EntryExit) -> Blueprint:
    pages = Blueprint("pages", __name__)
    study, settings = participation.study, participation.study.settings
    render_texts(study)  # a missing text stops the start, not the first participant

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
            max_reply_length=MAX_REPLY_LENGTH,
            preview=preview,
            money=partial(money, currency=settings.pay.currency),
            turned_away=entry_exit.turned_away,
            config={
                "task": settings.design.task,
                "preview": preview,
                "trials": settings.design.trials,
                "check": settings.check.model_dump(),
                "asks": bool(settings.questions),
                "idParameters": entry_exit.id_parameters,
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
