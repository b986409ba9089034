"""Launching, topping up, pausing and closing, each as a proposal to confirm."""

from dataclasses import dataclass, replace
from functools import partial

from flask import Response, request

from covote.core.errors import InputError
from covote.operations.recruit import PlacesRun, open_places_up_to, review_places, stop_recruiting
from covote.recruiting.links import SHEET
from covote.study.folder import Study
from covote.study.launch import CLAIM_HOURS
from covote.webapp.dashboard.jobs import Ending, Job, Operation
from covote.webapp.dashboard.site import Site, download, field


@dataclass(frozen=True)
class Stop:
    done: bool
    for_good: bool


def add_routes(site: Site) -> None:
    study = site.study
    job = Job(study, "recruiting", Ending[PlacesRun | Stop])

    @site.blueprint.get("/recruiting")
    def recruiting() -> str:
        sheet = study.folder / SHEET
        return site.render("recruiting", False, job, sheet=sheet, claim_hours=CLAIM_HOURS)

    @site.blueprint.get("/recruiting/links")
    def links() -> Response:
        return download(study.folder / SHEET)

    @site.action("/recruiting/places", then=".recruiting")
    def propose_places() -> None:
        typed, draft = field("finishers", required=False), "draft" in request.form
        if typed and not (typed.isdecimal() and int(typed)):
            raise InputError("Give the finishers as a whole number above 0.")
        finishers = int(typed) if typed else None
        job.start(partial(review_places, finishers=finishers, draft=draft), f"{typed} {draft}")

    @site.action("/recruiting/<any(pause, close):change>", then=".recruiting")
    def propose_stop(change: str) -> None:
        job.propose(Stop(done=False, for_good=change == "close"))

    @site.action("/recruiting/confirm", then=".recruiting")
    def confirm_recruiting() -> None:
        job.confirm(field("proposal"), _carry_out)

    @site.action("/recruiting/discard", then=".recruiting")
    def discard_recruiting() -> None:
        job.discard(field("proposal"))


def _carry_out(proposal: PlacesRun | Stop) -> Operation[PlacesRun | Stop]:
    if proposal.done:
        raise InputError("That has been done already.")
    if isinstance(proposal, Stop):
        return partial(_stop, proposal)
    return partial(
        open_places_up_to,
        finishers=proposal.finishers,
        at_most=proposal.total,
        draft=proposal.draft,
    )


def _stop(proposal: Stop, study: Study) -> Stop:
    stop_recruiting(study, proposal.for_good)
    return replace(proposal, done=True)
