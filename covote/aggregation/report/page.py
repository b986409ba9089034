"""Renders a template that extends `report.html` into one self-contained file."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from covote.core.errors import counted
from covote.core.files import whole_file

FRAME = "covote.aggregation.report"


def write_page(
    path: Path,
    template: str,
    *,
    simulated: Sequence[str],
    warning: str = "",
    home: str = FRAME,
    **values: object,
) -> None:
    """Write the page. `simulated` holds sentences that go at its top, as does `warning`.

    `home` is the package that has the template.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(home), PackageLoader(FRAME)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "counted": counted}
    html = environment.get_template(template).render(simulated=simulated, warning=warning, **values)
    with whole_file(path, private=True) as draft:  # it can name workers
        draft.write_text(html, encoding="utf-8")
