"""The researcher's dashboard. Every route but the log-in is behind one guard.

To add a page, write a module in `pages` with `add_routes(site)`, give it a template, and list it
in `PAGES`. Work that takes long or calls a service is a `Job`.
"""

from typing import NoReturn

from flask import Blueprint, abort

from covote.study.folder import Study
from covote.webapp.dashboard import access, wording
from covote.webapp.dashboard.pages import overview, pay, people, recruiting, results
from covote.webapp.dashboard.site import Site

# In the order of the navigation bar: the page's endpoint, its name, and what adds its routes.
PAGES = [
    ("overview", "Overview", overview.add_routes),
    ("recruiting", "Recruiting", recruiting.add_routes),
    ("people", "Participants", people.add_routes),
    ("pay", "Pay", pay.add_routes),
    ("results", "Results", results.add_routes),
]


def dashboard(study: Study) -> Blueprint:
    blueprint = Blueprint("dashboard", __name__, url_prefix="/dashboard")
    blueprint.context_processor(lambda: {**wording.helpers(study), "navigation": PAGES})
    blueprint.add_app_template_filter(wording.prose)
    access.guard(blueprint, study)
    site = Site(blueprint, study)
    for _, _, add_routes in PAGES:
        add_routes(site)

    @blueprint.get("/<path:address>")
    def missing(address: str) -> NoReturn:
        abort(404, "The dashboard has no page at this address.")

    return blueprint
