"""Renders a report of this package, in the frame that all reports share."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from covote.core.errors import counted

HOMES = ("covote.filtering", "covote.aggregation.report")


def write_page(
    path: Path, template: str, *, simulated: Sequence[str], warning: str = "", **values: object
) -> None:
    loader = ChoiceLoader([PackageLoader(home) for home in HOMES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"percent": "{:.1%}".format, "counted": counted}
    html = environment.get_template(template).render(simulated=simulated, warning=warning, **values)
    path.write_text(html, encoding="utf-8")
