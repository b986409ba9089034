"""The researcher's dashboard. Every route but the log-in is behind one guard."""

from flask import Blueprint

from covote.study.folder import Study
from covote.webapp.dashboard import access, actions, views, wording
from covote.webapp.dashboard.watch import Watch


def dashboard(study: Study) -> Blueprint:
    blueprint, watch = Blueprint("dashboard", __name__, url_prefix="/dashboard"), Watch(study)
    blueprint.context_processor(lambda: wording.helpers(study))
    access.guard(blueprint, study)
    views.add_views(blueprint, study, watch)
    actions.add_actions(blueprint, study, watch)
    return blueprint
