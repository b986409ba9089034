"""`covote filter simulate`: the filtering methods and their baselines, before anyone is paid."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.inputs import OutFolder
from covote.cli.networks import BackboneName, Device
from covote.cli.options import Seed
from covote.core.money import to_cents
from covote.filtering.simulation.assumptions import ACCEPT_RIGHT, ACCEPT_WRONG
from covote.ml.defaults import BACKBONE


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
    err_together: Annotated[
        float,
        typer.Option(
            metavar="F",
            callback=_share,
            help="The share of answers that the picture fixes, alike for all workers.",
        ),
    ] = 0,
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
    from covote.operations.networks import require_torch

    require_torch()
    from covote.filtering.simulation.run import Simulation
    from covote.filtering.simulation.workers import SimulatedWorkers
    from covote.operations.filter_simulation import write_simulation
    from covote.study.settings.filter import FilterSettings

    simulation = Simulation(
        images=images,
        foreign=foreign,
        per_class=per_class,
        splits=splits,
        workers=SimulatedWorkers.assumed(accept_right, accept_wrong, pilot, err_together),
        settings=FilterSettings(model=model, rounds=rounds, threshold=threshold),
        answer_cost=to_cents(answer_cost),
        expert_cost=to_cents(expert_cost),
        seed=seed,
    )
    found = write_simulation(simulation, out, device)
    typer.echo(f"SIMULATED DATA. {simulation.workers.note}\n{found.setup}")
    typer.echo(f"  {'method':<17}{'accuracy':>8}{'95% interval':>18}{'answers':>9}{'cost':>12}")
    for row in found.methods.to_dict("records"):
        interval = f"{row['accuracy_low']:.1%} to {row['accuracy_high']:.1%}"
        cost = f"${row['cost']:,.2f}"
        typer.echo(
            f"  {row['method']:<17}{row['accuracy']:>8.1%}{interval:>18}"
            f"{row['answers']:>9,.0f}{cost:>12}"
        )
    typer.echo("\n".join(found.verdicts))
    typer.echo(f"Wrote {', '.join(found.names)} in {out}.")
    typer.echo(
        f"Next: open {out / 'report.html'} in a browser. `covote filter init` makes a study."
    )
