"""A plan as a table, a plot and a few sentences."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.ticker import PercentFormatter

from covote.adaptive.planning.curves import ADAPTIVE, BALANCED, PEOPLE, Point
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.planning.prices import Prices
from covote.aggregation.report.imbalance import imbalance_note
from covote.aggregation.report.page import write_page
from covote.core import plots
from covote.core.errors import counted
from covote.core.money import in_units, money
from covote.core.tables import write_table

COLOURS = {PEOPLE: plots.PEOPLE, BALANCED: plots.MODELS, ADAPTIVE: plots.TOGETHER}
MARKERS = {PEOPLE: "s", BALANCED: "^", ADAPTIVE: "o"}
AS_GOOD = 0.005
ADAPTIVE_PILOT = (
    "The pilot's votes were collected adaptively, mostly on hard items, so the forecasts are "
    "likely to be too low."
)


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
        """A sentence on the target, if there is one, and then some on each method."""
        if self.target is None:
            return [f"{name.capitalize()}: {self._best(one)}" for name, one in self.curves.items()]
        return [
            self._overall(self.target),
            *(
                f"{name.capitalize()}: {self._against(self.target, curve)}"
                for name, curve in self.curves.items()
            ),
        ]

    def grounds(self) -> list[str]:
        pilot, prices = self.pilot, self.prices
        items, real = len(pilot.sample.items), pilot.sample.votes
        votes = (
            f"All votes are simulated, on the assumption that {pilot.accuracy:.0%} are right. "
            "The intervals take that figure as given."
            if pilot.assumed
            else f"The pilot gave them {len(real) / items:.1f} votes each on average, and "
            f"{pilot.accuracy:.0%} of its votes are right. "
            + (
                "Further votes are simulated."
                if pilot.lacks(self.most_votes)
                else "No vote is simulated."
            )
        )
        return [
            f"The plan is for {counted(prices.items, 'item')}. It was tried on {items:,} gold "
            f"items, whose true class is known. {votes}",
            f"A finisher, who is a participant that completes the study, gives "
            f"{counted(prices.trials, 'answer')} for {money(prices.pay, prices.currency)}, plus a "
            f"fee of {prices.fee:.1%}. The cost of obtaining the gold is not included.",
        ]

    def warnings(self) -> list[str]:
        sample = self.pilot.sample
        said = imbalance_note(sample.classes, sample.gold), ADAPTIVE_PILOT * sample.adaptive
        return list(filter(None, said))

    def _overall(self, target: float) -> str:
        named = f"The target of {100 * target:g}% is"
        if enough := [point for point in self.points if point.accuracy >= target]:
            cheapest = min(
                enough, key=lambda one: (self.prices.cents(one), self.prices.answers(one))
            )
            way = "It is forecast to be reached without any votes."
            if cheapest.votes_per_item:
                way = (
                    f"The cheapest method that is forecast to reach it is “{cheapest.method}”, "
                    f"for {self._cost(cheapest)}."
                )
            if any(point.low >= target for point in enough):
                return f"{named} within reach. {way}"
            return (
                f"{named} probably within reach. {way} A higher --votes-per-item or a larger "
                "pilot may make that 95% sure."
            )
        probably = "" if all(point.high < target for point in self.points) else "probably "
        return (
            f"{named} {probably}out of reach with up to {_votes(self.most_votes)}. Lower it, raise "
            "--votes-per-item, or try a better model or better workers."
        )

    def _best(self, curve: list[Point]) -> str:
        best = max(curve, key=lambda point: point.accuracy)
        near = next(one for one in curve if round(best.accuracy - one.accuracy, 6) <= AS_GOOD)
        said = f"the highest forecast is {self._describe(best)}."
        if self.prices.cents(near) < self.prices.cents(best):
            return f"{said} It is at most half a point lower for {self._spending(near)}."
        if near is curve[-1] and len(curve) > 1:
            return f"{said} It is still rising there, so try a higher --votes-per-item."
        return said

    def _against(self, target: float, curve: list[Point]) -> str:
        best = max(curve, key=lambda point: point.accuracy)
        if best.accuracy < target:
            return f"the forecast falls short, at best {self._describe(best)}."
        first = next(point for point in curve if point.accuracy >= target)
        said = f"the forecast first reaches the target at {self._describe(first)}."
        if not (sure := next((point for point in curve if point.low >= target), None)):
            limit = f"{self._cost(curve[-1])} ({_votes(self.most_votes)})"
            return f"{said} No sum up to {limit} makes the target 95% sure."
        if sure is first:
            return f"{said} That also makes the target 95% sure."
        return f"{said} The target is 95% sure for {self._spending(sure)}."

    def _describe(self, point: Point) -> str:
        interval = f"{point.low:.1%} to {point.high:.1%}"
        return f"{point.accuracy:.1%} ({interval}) for {self._spending(point)}"

    def _spending(self, point: Point) -> str:
        return f"{self._cost(point)}, with {_votes(point.votes_per_item)}"

    def _cost(self, point: Point) -> str:
        return money(self.prices.cents(point), self.prices.currency)


def _votes(count: float) -> str:
    return f"{count:g} vote{'s' * (count != 1)} per item" if count else "no votes"


def write_plan(forecast: Forecast, folder: Path, simulated: list[str]) -> None:
    prices = forecast.prices
    rows = [
        {
            "method": point.method,
            "votes_per_item": point.votes_per_item,
            "answers": prices.answers(point),
            "finishers": prices.finishers(point),
            "cost": in_units(prices.cents(point)),
            "accuracy": point.accuracy,
            "accuracy_low": point.low,
            "accuracy_high": point.high,
        }
        for point in forecast.points
    ]
    mark = {"simulated": 1} if simulated or forecast.pilot.assumed else {}
    write_table(pd.DataFrame(rows).assign(**mark), folder / "plan.csv")
    write_page(
        folder / "plan.html",
        "plan.html",
        simulated=simulated,
        warning=" ".join(forecast.warnings()),
        verdicts=forecast.verdicts(),
        has_target=forecast.target is not None,
        grounds=forecast.grounds(),
        chart=plots.data_url(_chart(forecast)),
        rows=rows,
        prices=prices,
    )


def _chart(forecast: Forecast) -> bytes:
    prices = forecast.prices
    with plots.figure(plots.WIDTH, 4) as drawn:
        axes = drawn.subplots()
        for name, curve in forecast.curves.items():
            cost = [prices.cents(one) / 100 if prices.pay else prices.answers(one) for one in curve]
            low, high = [one.low for one in curve], [one.high for one in curve]
            axes.fill_between(cost, low, high, color=COLOURS[name], alpha=0.13, linewidth=0)
            accuracy = [one.accuracy for one in curve]
            axes.plot(cost, accuracy, color=COLOURS[name], marker=MARKERS[name], ms=4, label=name)
        if forecast.target is not None:
            axes.axhline(forecast.target, color=plots.QUIET, ls="--", lw=1, label="target")
        # Without a model the adaptive curve starts at chance, which would flatten all the rest.
        starts = [curve[0].low for name, curve in forecast.curves.items() if name != ADAPTIVE]
        top = max(forecast.target or 0, *(one.high for one in forecast.points))
        axes.set_ylim(min(*starts, forecast.target or 1) - 0.02, min(top + 0.02, 1.002))
        axes.set_xlim(left=0)
        axes.set_xlabel(f"Cost with fees, in {prices.currency}" if prices.pay else "Answers")
        axes.set_ylabel("Accuracy of the labels")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        drawn.legend(loc="outside lower center", ncols=2)
        return plots.svg(drawn)
