"""Renders a package's own template inside the frame that all reports share."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from covote.core.errors import counted
from covote.core.files import whole_file


def write_page(path: Path, package: str, simulated: Sequence[str], **values: object) -> None:
    """Write the package's `templates/page.html` as one self-contained file."""
    loaders = [PackageLoader(package), PackageLoader("covote.aggregation.report")]
    environment = Environment(
        loader=ChoiceLoader(loaders), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"percent": "{:.1%}".format, "counted": counted}
    html = environment.get_template("page.html").render(simulated=simulated, **values)
    with whole_file(path) as draft:
        draft.write_text(html, encoding="utf-8")
