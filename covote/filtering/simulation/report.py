"""The simulation's tables, and its page with accuracy against cost."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import t

from covote.aggregation.report.page import write_page
from covote.core import plots
from covote.core.money import money
from covote.core.plots import INK, MODELS, PEOPLE, QUIET, TOGETHER, WARNING
from covote.core.tables import write_table
from covote.filtering.simulation.contest import MORE_EXPERTS
from covote.filtering.simulation.run import Simulation

BASELINE = "expert-only"
CURVES = {"paper": PEOPLE, "evidence": TOGETHER, "active-learning": MODELS}
FREE = {BASELINE: ("o", INK), "pseudo-labels": ("^", WARNING), "self-training": ("s", QUIET)}
COMPARED = [("evidence", BASELINE), ("paper", BASELINE), ("evidence", "paper")]
DECIMALS = 4
FILES = ("methods.csv", "splits.csv", "report.html")


def summarise(steps: pd.DataFrame) -> pd.DataFrame:
    """Each method's last round: means over the splits, with 95% intervals."""
    last = steps[steps["method"] != MORE_EXPERTS].drop_duplicates(["split", "method"], keep="last")
    baseline = last[last["method"] == BASELINE].set_index("split")["accuracy"]
    groups = last.assign(gain=last["accuracy"] - last["split"].map(baseline)).groupby(
        "method", sort=False
    )
    table = groups[["accuracy", "answers", "expert_labels", "cost", "gain"]].mean()
    for name in ("accuracy", "gain"):
        margin = groups[name].sem() * t.ppf(0.975, len(baseline) - 1)
        table[f"{name}_low"], table[f"{name}_high"] = table[name] - margin, table[name] + margin
    bounds = ["accuracy_low", "accuracy_high"]
    table[bounds] = table[bounds].clip(0, 1)
    return table.reset_index()


def verdicts(steps: pd.DataFrame) -> list[str]:
    """The methods share their splits, so each interval is that of a paired difference."""
    last = steps.pivot_table("accuracy", "split", "method", aggfunc="last")
    sentences = []
    for method, other in COMPARED:
        lead = 100 * (last[method] - last[other])
        margin = lead.std() / len(lead) ** 0.5 * t.ppf(0.975, len(lead) - 1)
        mean, low, high = (round(lead.mean() + side * margin, 1) + 0.0 for side in (0, -1, 1))
        claim = f"The splits do not show whether “{method}” gives a better or a worse classifier"
        if low > 0 or high < 0:
            claim = f"The method “{method}” gave a {'better' if low > 0 else 'worse'} classifier"
        sentences.append(
            f"{claim} than “{other}”: {mean:+.1f} points (95% interval {low:+.1f} to {high:+.1f})."
        )
    return [*sentences, _calibration(steps)]


def _calibration(steps: pd.DataFrame) -> str:
    last = steps[steps["method"] == "evidence"].drop_duplicates("split", keep="last")
    return (
        f"The method “evidence” expected {last['expected_accuracy'].mean():.1%} of its labels for "
        f"the pool to be right, and {last['label_accuracy'].mean():.1%} were."
    )


def write_report(simulation: Simulation, steps: pd.DataFrame, setup: str, folder: Path) -> None:
    note, methods = simulation.workers.note, summarise(steps)
    for name, table in (("methods.csv", methods), ("splits.csv", steps)):
        write_table(table.round(DECIMALS).assign(simulated=1, note=note), folder / name)
    write_page(
        folder / "report.html",
        "simulation.html",
        home="covote.filtering",
        simulated=[note],
        setup=setup,
        verdicts=verdicts(steps),
        together=simulation.workers.together,
        methods=methods.to_dict("records"),
        answer_cost=money(simulation.answer_cost, "USD"),
        expert_cost=money(simulation.expert_cost, "USD"),
        settings=simulation.settings,
        charts=[_chart(steps, with_experts) for with_experts in (False, True)],
    )


def _curve(steps: pd.DataFrame, *methods: str) -> pd.DataFrame:
    """Cost and accuracy by round, from the baseline on. A split that stopped stays where it is."""
    points = []
    for method in (BASELINE, *methods):
        rows = steps[steps["method"] == method]
        cost, accuracy = (
            rows.pivot(index="round", columns="split", values=name).ffill()
            for name in ("cost", "accuracy")
        )
        margin = accuracy.sem(axis=1) * t.ppf(0.975, accuracy.shape[1] - 1)
        means = {"cost": cost.mean(axis=1), "accuracy": accuracy.mean(axis=1), "margin": margin}
        points.append(pd.DataFrame(means) * [1, 100, 100])
    return pd.concat(points)


def _draw(axes: Axes, curve: pd.DataFrame, name: str, colour: str, style: str = "o-") -> None:
    cost, accuracy, margin = np.transpose(curve.to_numpy())
    axes.plot(cost, accuracy, style, color=colour, label=name, markersize=4)
    axes.fill_between(cost, accuracy - margin, accuracy + margin, color=colour, alpha=0.1, lw=0)


def _chart(steps: pd.DataFrame, with_experts: bool) -> str:
    """Experts cost so much more that the methods' own rounds need a chart without them."""
    with plots.figure(plots.WIDTH, 4.2) as drawn:
        axes = drawn.subplots()
        for method, colour in CURVES.items():
            _draw(axes, _curve(steps, method), method, colour)
        if with_experts:
            experts = _curve(steps, MORE_EXPERTS, "all-labels")
            _draw(axes, experts, "more experts, up to all-labels", QUIET, "o--")
        else:
            for method, (marker, colour) in FREE.items():
                cost, accuracy, _ = _curve(steps, method).iloc[-1]
                axes.plot(cost, accuracy, marker, color=colour, label=method, markersize=6)
        title = "Against paying experts" if with_experts else "Round by round"
        axes.set(title=f"{title} (simulated workers)", ylabel="Test accuracy, %")
        axes.set_xlabel("Cost in dollars, with the first expert labels")
        axes.grid(axis="y")
        drawn.legend(loc="outside lower center", ncols=2 if with_experts else 3, fontsize=9)
        return plots.data_url(plots.svg(drawn))
