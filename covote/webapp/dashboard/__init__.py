"""The researcher's dashboard. Every route but the log-in is behind one guard.

To add a page, write a module in `pages` with `add_routes(site)`, give it a template, and list it
in `PAGES`. Work that takes long or calls a service is a `Job`.
"""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

from flask import Blueprint, abort

from covote.study.folder import Study
from covote.study.settings import Settings
from covote.webapp.dashboard import access, wording
from covote.webapp.dashboard.pages import check, overview, pay, people, recruiting, results, review
from covote.webapp.dashboard.site import Site


class DashboardPage(NamedTuple):
    endpoint: str
    name: str
    add_routes: Callable[[Site], None]
    suits: Callable[[Settings], bool] = lambda settings: True  # whether a study lists it


# In the order of the navigation bar.
PAGES = [
    DashboardPage("overview", "Overview", overview.add_routes),
    DashboardPage(
        "review_labels", "Review", review.add_routes, lambda settings: settings.design.adaptive
    ),
    DashboardPage(
        "check", "Blind check", check.add_routes, lambda settings: settings.design.adaptive
    ),
    DashboardPage(
        "recruiting", "Recruiting", recruiting.add_routes, lambda settings: not settings.team
    ),
    DashboardPage("people", "Participants", people.add_routes, lambda settings: not settings.team),
    DashboardPage(
        "pay", "Pay", pay.add_routes, lambda settings: not settings.team or settings.pay.most > 0
    ),
    DashboardPage("results", "Results", results.add_routes),
]


def dashboard(study: Study) -> Blueprint:
    blueprint = Blueprint("dashboard", __name__, url_prefix="/dashboard")
    navigation = [page for page in PAGES if page.suits(study.settings)]
    blueprint.context_processor(lambda: {**wording.helpers(study), "navigation": navigation})
    blueprint.add_app_template_filter(wording.prose)
    access.guard(blueprint, study)
    site = Site(blueprint, study)
    for page in PAGES:
        page.add_routes(site)

    @blueprint.get("/<path:address>")
    def missing(address: str) -> NoReturn:
        abort(404, "The dashboard has no page at this address.")

    return blueprint
