"""A grid in which the researcher confirms or corrects labels."""

import math
from io import BytesIO

from flask import Response, abort, request
from sqlalchemy import select

from covote.core.errors import InputError, counted
from covote.imaging.loading import load_picture
from covote.monitoring.labels import VIEWS, read_labels
from covote.operations import review as reviewing
from covote.study.database.schema import items
from covote.webapp.dashboard.site import Site, field
from covote.webapp.dashboard.wording import shows_test_runs

PAGE_PICTURES = 48
THUMBNAIL_SIDE = 512  # half a stimulus, at which a JPEG is decoded without resizing


def add_routes(site: Site) -> None:
    study = site.study
    if not study.settings.design.adaptive:
        return  # only refits keep labels

    @site.blueprint.get("/review")
    def review_labels() -> str:
        labels = read_labels(study, shows_test_runs())
        view = view if (view := request.args.get("view", "")) in VIEWS else "doubt"
        label = label if (label := request.args.get("label", "")) in labels.answers else ""
        listed = VIEWS[view](labels.pictures)
        by_label = listed["label"].value_counts()
        listed = listed[listed["label"] == label] if label else listed
        pages = max(math.ceil(len(listed) / PAGE_PICTURES), 1)
        page = min(max(request.args.get("page", 1, int), 1), pages)
        shown = listed.iloc[(page - 1) * PAGE_PICTURES : page * PAGE_PICTURES]
        return site.render_alone(
            "review",
            labels=labels,
            here={"view": view, "label": label or None, "page": page},
            by_label=by_label,
            total=len(listed),
            pages=pages,
            shown=list(shown.itertuples()),
            tally=labels.tally(shown.index),
        )

    @site.action("/review", then=".review_labels", keeping=("view", "label", "page"))
    def decide() -> str:
        """It confirms the label that was on the screen, whatever a refit has said since."""
        form = request.form
        shown = {form.get(f"item-{n}", ""): form.get(f"label-{n}", "") for n in form.getlist("n")}
        if not shown:
            raise InputError("Select some pictures first.")
        if (decision := field("decision")) == "take-back":
            gone = reviewing.take_back(study, shown)
            kept = " Those of the blind check stay: correct them instead." * (gone < len(shown))
            return f"Took back {counted(gone, 'label')}.{kept}"
        if decision == "correct":
            if not (label := field("to", required=False)):
                raise InputError("Choose the class that these pictures should have.")
            reviewing.set_labels(study, dict.fromkeys(shown, label))
            return f"Labelled {counted(len(shown), 'picture')} as {label}."
        labels = {item: label for item, label in shown.items() if label}
        reviewing.set_labels(study, labels)
        if decision == "examples":
            return reviewing.make_examples(study, labels)
        return f"Confirmed {counted(len(labels), 'label')}."

    @site.blueprint.get("/thumbnails/<int(max=2147483647):item_id>")
    def thumbnail(item_id: int) -> Response:
        with study.database.read() as connection:
            file = connection.scalar(select(items.c.file).where(items.c.id == item_id))
        picture = load_picture(study.stimuli / (file or abort(404)), THUMBNAIL_SIDE // 3)
        small = BytesIO()
        picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        picture.save(small, "JPEG", quality=85)
        return Response(small.getvalue(), mimetype="image/jpeg")
