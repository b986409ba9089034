"""The study's progress, and the switch that turns newcomers away at once."""

from covote.monitoring.team import team_status
from covote.study.participants.admission import pause_entry
from covote.webapp.dashboard.curve import draw_curve
from covote.webapp.dashboard.site import Site
from covote.webapp.dashboard.wording import shows_test_runs


def add_routes(site: Site) -> None:
    @site.blueprint.get("/")
    def overview() -> str:
        if site.study.settings.team:
            team = team_status(site.study, shows_test_runs())
            return site.render("team", team=team, draw_curve=draw_curve)
        return site.render("overview", draw_curve=draw_curve)

    @site.action("/entry/<any(pause, resume):change>", then=".overview")
    def entry(change: str) -> str:
        with site.study.database.write() as connection:
            pause_entry(connection, change == "pause")
        return "Entry is paused." if change == "pause" else "Entry is open."
