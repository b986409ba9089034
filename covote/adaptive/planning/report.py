"""A plan as a table, a plot and a few sentences."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from covote.adaptive.planning.curves import ADAPTIVE, BALANCED, PEOPLE, Point
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.planning.prices import Prices
from covote.aggregation.report.page import write_page
from covote.core import plots
from covote.core.errors import counted
from covote.core.money import in_units, money
from covote.core.tables import write_table

COLOURS = {PEOPLE: plots.PEOPLE, BALANCED: plots.MODELS, ADAPTIVE: plots.TOGETHER}
MARKERS = {PEOPLE: "s", BALANCED: "^", ADAPTIVE: "o"}
AS_GOOD = 0.005


@dataclass(frozen=True)
class Forecast:
    pilot: Pilot
    points: list[Point]
    prices: Prices
    target: float | None

    @property
    def curves(self) -> dict[str, list[Point]]:
        methods = dict.fromkeys(point.method for point in self.points)
        return {name: [point for point in self.points if point.method == name] for name in methods}

    @property
    def most_votes(self) -> int:
        return round(max(point.votes_per_item for point in self.points))

    def verdicts(self) -> list[str]:
        """A sentence on the target, if there is one, and one on each method."""
        lines = [
            f"{name.capitalize()}: {self._verdict(curve)}" for name, curve in self.curves.items()
        ]
        if self.target is None:
            return lines
        if any(point.accuracy >= self.target for point in self.points):
            return [f"The target of {self.target:.1%} is within reach.", *lines]
        surely = all(point.high < self.target for point in self.points)
        most = counted(self.most_votes, "vote")
        return [
            f"The target of {self.target:.1%} is {'' if surely else 'probably '}out of reach "
            f"with {most} an item. Lower it, raise --votes-per-item, or try a better model "
            "or better workers.",
            *lines,
        ]

    def grounds(self) -> list[str]:
        pilot, prices = self.pilot, self.prices
        items, real = len(pilot.sample.items), pilot.sample.votes
        lacking = np.bincount(real.item, minlength=items) < self.most_votes
        votes = (
            f"All votes are simulated, on the assumption that {pilot.accuracy:.0%} are right. "
            "The intervals take that as given."
            if pilot.assumed
            else f"It has {len(real) / items:.1f} of the pilot's votes an item, and "
            f"workers are right {pilot.accuracy:.0%} of the time. "
            + ("Further votes are simulated." if lacking.any() else "No vote is simulated.")
        )
        return [
            f"The plan is for {counted(prices.items, 'item')}, and was tried on a sample of "
            f"{items:,} with gold. {votes}",
            f"A finisher gives {counted(prices.trials, 'answer')} for "
            f"{money(prices.pay, prices.currency)}, plus a fee of {prices.fee:.1%}. "
            "Obtaining the gold is not counted.",
        ]

    def _verdict(self, curve: list[Point]) -> str:
        best, last = max(curve, key=lambda point: point.accuracy), curve[-1]
        # The cheapest point that is as good as the best, as far as a pilot can tell.
        near = next(point for point in curve if point.accuracy >= best.accuracy - AS_GOOD)
        most = f"{counted(self.most_votes, 'vote')} an item"
        if self.target is None:
            if near is last:
                return f"reaches {self._describe(last)}, and has not levelled off at {most}."
            return f"levels off at {self._describe(near)}."
        if best.accuracy < self.target:
            return f"falls short with up to {most}, at best {self._describe(best)}."
        first = next(point for point in curve if point.accuracy >= self.target)
        if sure := next((point for point in curve if point.low >= self.target), None):
            return f"{self._describe(first)}. {self._cost(sure)} makes the target 95% sure."
        return (
            f"{self._describe(first)}. No sum up to {self._cost(last)}, which buys {most}, makes "
            "the target 95% sure."
        )

    def _describe(self, point: Point) -> str:
        return (
            f"{point.accuracy:.1%} ({point.low:.1%} to {point.high:.1%}) for {self._cost(point)}, "
            f"with {counted(self.prices.answers(point), 'answer')}"
        )

    def _cost(self, point: Point) -> str:
        return money(self.prices.cents(point), self.prices.currency)


def write_plan(outlook: Forecast, folder: Path, simulated: list[str]) -> None:
    prices = outlook.prices
    rows = [
        {
            "method": point.method,
            "votes_per_item": point.votes_per_item,
            "answers": prices.answers(point),
            "finishers": prices.finishers(point),
            "cost": in_units(prices.cents(point)),
            "accuracy": round(point.accuracy, 4),
            "accuracy_low": round(point.low, 4),
            "accuracy_high": round(point.high, 4),
        }
        for point in outlook.points
    ]
    mark = {"simulated": 1} if simulated or outlook.pilot.assumed else {}
    write_table(pd.DataFrame(rows).assign(**mark), folder / "plan.csv")
    write_page(
        folder / "plan.html",
        "plan.html",
        simulated=simulated,
        verdicts=outlook.verdicts(),
        grounds=outlook.grounds(),
        chart=plots.data_url(_chart(outlook)),
        rows=rows,
        currency=prices.currency,
    )


def _chart(outlook: Forecast) -> bytes:
    prices = outlook.prices
    with plots.figure(9, 4.6) as drawn:
        axes = drawn.subplots()
        for name, curve in outlook.curves.items():
            cost = [prices.cents(one) / 100 if prices.pay else prices.answers(one) for one in curve]
            low, high = [one.low for one in curve], [one.high for one in curve]
            axes.fill_between(cost, low, high, color=COLOURS[name], alpha=0.13, linewidth=0)
            accuracy = [one.accuracy for one in curve]
            axes.plot(cost, accuracy, color=COLOURS[name], marker=MARKERS[name], ms=4, label=name)
        if outlook.target is not None:
            axes.axhline(outlook.target, color=plots.QUIET, ls="--", lw=1, label="target")
        # Without a model the adaptive curve starts at chance, which would flatten all the rest.
        starts = [curve[0].low for name, curve in outlook.curves.items() if name != ADAPTIVE]
        top = max(outlook.target or 0, *(one.high for one in outlook.points))
        axes.set_ylim(min(*starts, outlook.target or 1) - 0.02, min(top + 0.02, 1.002))
        axes.set_xlim(left=0)
        axes.set_xlabel(f"Cost with fees, in {prices.currency}" if prices.pay else "Answers")
        axes.set_ylabel("Accuracy of the labels")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        axes.legend(loc="lower right")
        return plots.svg(drawn)
