"""One look for every plot. Figures are made without pyplot, so no window or global state."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from warnings import catch_warnings, filterwarnings

from matplotlib import style
from matplotlib.figure import Figure

INK, QUIET, LINE = "#1c2430", "#5b6675", "#dfe3e9"
# Told apart under the common kinds of colour blindness.
PEOPLE, MODELS, TOGETHER = "#d97706", "#0f8b7d", "#1f5fbf"
WARNING = "#b42318"
WIDTH = 4.7  # Inches. The text of a wider figure is too small on a phone.

_STYLE = {
    "axes.edgecolor": LINE,
    "axes.labelcolor": QUIET,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": LINE,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser sets the text, and has fonts for every script.
    "svg.hashsalt": "covote",  # The same figure gives the same bytes.
    "text.color": INK,
    "text.parse_math": False,  # A class called "$5 to $10" is not a formula.
    "xtick.color": QUIET,
    "ytick.color": QUIET,
}


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """Yield an empty figure, sized in inches. Draw it and call `svg` inside the block."""
    with style.context(["default", _STYLE]), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(figsize=(width, height), layout="constrained")


def short(name: object, most: int = 22) -> str:
    """Fit a user's name for something on one line, without its middle if need be."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def svg(drawn: Figure) -> bytes:
    """Return the figure as an SVG file."""
    buffer = BytesIO()
    drawn.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def data_url(svg_file: bytes) -> str:
    """Return an SVG file as the `src` of an image, where no text in it can act as markup."""
    return "data:image/svg+xml;base64," + b64encode(svg_file).decode()
