"""`covote filter simulate`: the filtering methods and their baselines, before anyone is paid."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.inputs import OutFolder
from covote.cli.networks import BackboneName, Device
from covote.cli.options import Seed
from covote.core.errors import InputError
from covote.core.files import output_folder
from covote.core.money import to_cents
from covote.ml.defaults import BACKBONE

ACCEPT_RIGHT, ACCEPT_WRONG = 0.8, 0.3


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("it is a share from 0 to 1, such as 0.8.")
    return value


def _threshold(value: float) -> float:
    if not 0 <= value < 1:
        raise typer.BadParameter("it is a probability below 1, such as 0.25.")
    return value


def simulate(
    images: Annotated[
        Path, typer.Option(metavar="DIR", help="Pictures, in a folder for each class.")
    ],
    out: OutFolder,
    foreign: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Pictures of other classes, for the pool.")
    ] = None,
    per_class: Annotated[int, typer.Option(min=1, metavar="N", help="Expert labels a class.")] = 5,
    splits: Annotated[
        int, typer.Option(min=2, max=1_000, metavar="N", help="Random splits to average.")
    ] = 10,
    accept_right: Annotated[
        float | None,
        typer.Option(
            metavar="F",
            callback=_share,
            help=f"The share of right proposals that workers accept. [default: {ACCEPT_RIGHT}]",
        ),
    ] = None,
    accept_wrong: Annotated[
        float | None,
        typer.Option(
            metavar="F", callback=_share, help=f"And of wrong ones. [default: {ACCEPT_WRONG}]"
        ),
    ] = None,
    pilot: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="Take the rates from a filtering study.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="The most rounds.")] = 4,
    threshold: Annotated[
        float,
        typer.Option(metavar="F", callback=_threshold, help="The paper's method asks above it."),
    ] = 0.25,
    answer_cost: Annotated[str, typer.Option(metavar="SUM", help="In dollars.")] = "0.01",
    expert_cost: Annotated[str, typer.Option(metavar="SUM", help="Of an expert label.")] = "1",
    model: BackboneName = BACKBONE,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Compare the methods and their baselines on labelled pictures, with simulated workers.

    \b
    Example:
      covote filter simulate --images birds --out simulation
    """
    if pilot and (accept_right is not None or accept_wrong is not None):
        raise InputError("--pilot gives the workers' rates. Drop --accept-right, --accept-wrong.")
    if not all(costs := [to_cents(answer_cost), to_cents(expert_cost)]):
        raise InputError("--answer-cost and --expert-cost must each be at least 0.01.")
    from covote.operations.networks import require_torch

    require_torch()
    from covote.filtering.simulation.report import summarise, write_report
    from covote.filtering.simulation.run import Simulation
    from covote.filtering.simulation.workers import SimulatedWorkers
    from covote.study.settings.filter import FilterSettings

    if pilot:
        workers = SimulatedWorkers.like_pilot(pilot)
    else:
        workers = SimulatedWorkers.accepting(
            ACCEPT_RIGHT if accept_right is None else accept_right,
            ACCEPT_WRONG if accept_wrong is None else accept_wrong,
        )
    settings = FilterSettings(model=model, rounds=rounds, threshold=threshold)
    simulation = Simulation(
        images, foreign, per_class, splits, workers, settings, costs[0], costs[1], seed
    )
    with output_folder(out, ["methods.csv", "splits.csv", "report.html"]) as draft:
        steps, setup = simulation.run(device)
        write_report(simulation, steps, setup, draft)
    typer.echo(f"SIMULATED DATA. {workers.note}\n{setup}")
    typer.echo(f"  {'method':<17}{'accuracy':>8}{'95% interval':>18}{'answers':>9}{'cost':>12}")
    for row in summarise(steps).to_dict("records"):
        interval = f"{row['accuracy_low']:.1%} to {row['accuracy_high']:.1%}"
        cost = f"${row['cost']:,.2f}"
        typer.echo(
            f"  {row['method']:<17}{row['accuracy']:>8.1%}{interval:>18}"
            f"{row['answers']:>9,.0f}{cost:>12}"
        )
    typer.echo(f"Wrote methods.csv, splits.csv and report.html in {out}.")
    typer.echo(
        f"Next: open {out / 'report.html'} in a browser. `covote filter init` makes a study."
    )
