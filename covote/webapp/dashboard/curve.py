"""Lays out estimated accuracy against money spent, for a template to draw as SVG.

Matplotlib would take the server a tenth of a second for each look.
"""

import math
from dataclasses import dataclass

from covote.core.money import money
from covote.monitoring.outlook import Outlook

LEFT, RIGHT, TOP, BOTTOM = 44, 390, 12, 212  # narrow enough to be read on a phone
MAX_STEPS = 4


@dataclass(frozen=True)
class Curve:
    across: str  # what the horizontal axis shows
    line: list[tuple[float, float]]
    band: list[tuple[float, float]]
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]
    target: float | None
    edges: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def draw_curve(outlook: Outlook, currency: str) -> Curve | None:
    """Where nobody is paid, answers stand in for money."""
    points = outlook.estimates
    if not points:
        return None
    paid = any(point.cents for point in points)
    spent = [point.cents if paid else point.votes for point in points]
    xs = _ticks(0, max(*spent, 1))
    shown = [value for point in points for value in (point.low, point.high)]
    shown += [outlook.target] if outlook.target else []
    ys = _ticks(min(100 * min(shown), 99), 100 * max(shown))

    def x(amount: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * amount / xs[-1], 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (100 * share - ys[0]) / (ys[-1] - ys[0]), 1)

    placed = list(zip(map(x, spent), points, strict=True))
    return Curve(
        across="Money spent" if paid else "Answers",
        line=[(at, y(point.mean)) for at, point in placed],
        band=[(at, y(point.high)) for at, point in placed]
        + [(at, y(point.low)) for at, point in reversed(placed)],
        x_ticks={x(tick): money(tick, currency) if paid else f"{tick:,}" for tick in xs},
        y_ticks={y(tick / 100): f"{tick}%" for tick in ys},
        target=y(outlook.target) if outlook.target else None,
    )


def _ticks(low: float, high: float) -> range:
    """At least two round whole numbers, which span the range."""
    least = max((high - low) / MAX_STEPS, 1)
    power = 10 ** int(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first = math.floor(low / step)
    return range(first * step, max(math.ceil(high / step), first + 1) * step + 1, step)
