"""The blind check: the researcher labels a random sample, which measures the labels' accuracy."""

from flask import request

from covote.monitoring.labels import MIN_CHECKED, read_labels
from covote.operations import review as reviewing
from covote.study.database.schema import CANT_TELL
from covote.webapp.dashboard.site import Site, field
from covote.webapp.dashboard.wording import shows_test_runs


def add_routes(site: Site) -> None:
    study = site.study
    if not study.settings.design.adaptive:
        return  # only refits keep labels

    @site.blueprint.get("/check")
    def check() -> str:
        labels, turn = read_labels(study, shows_test_runs()), reviewing.next_in_check(study)
        return site.render_alone("check", labels=labels, turn=turn, least=MIN_CHECKED)

    @site.blueprint.get("/check/picture")
    def check_picture() -> str:
        answers = [*reviewing.possible_labels(study), CANT_TELL]
        return site.render_alone(
            "check_picture", turn=reviewing.next_in_check(study), answers=answers
        )

    @site.action("/check/picture", then=".check_picture")
    def answer_check() -> None:
        reviewing.answer_check(study, request.form.get("item", ""), field("label"))

    @site.action("/check/undo", then=".check_picture")
    def undo_check() -> None:
        reviewing.undo_check(study, request.form.get("passed", 0, int))
