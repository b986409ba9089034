"""`covote score`: a network's probabilities for a study's stimuli, or a folder of pictures."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import MODELS, BatchSize, Device
from covote.cli.options import Seed
from covote.core.errors import counted, some
from covote.core.shell import quoted
from covote.ml.defaults import BACKBONE, CLASSIFIER


def score(
    source: Annotated[
        Path, typer.Argument(metavar="STUDY_OR_DIR", help="A study, or any folder of pictures.")
    ],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_DIR",
            help=f"{MODELS} [default: {CLASSIFIER}; with --quick-head, {BACKBONE}]",
        ),
    ] = None,
    quick_head: Annotated[
        bool,
        typer.Option("--quick-head", help="Learn from the study's gold, and score it out of fold."),
    ] = False,
    classes: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="For a folder. [default: the network's own]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new CSV file. [default: scores/<model>.csv]"),
    ] = None,
    crop: Annotated[
        bool | None,
        typer.Option(
            "--crop/--whole",
            help="For a folder: central squares, or whole pictures. "
            "[default: whole, or as a checkpoint was trained]",
        ),
    ] = None,
    batch_size: BatchSize = 16,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Score the pictures that people see with a network.

    \b
    Examples:
      covote score my-study --model resnet18
      covote score my-study --model tuned/epoch-1
      covote score my-study --quick-head
      covote score photos --model tuned --out tuned.csv
    """
    from covote.operations.score import write_scores

    listed = (
        None if classes is None else [name.strip() for name in classes.split(",") if name.strip()]
    )
    scored = write_scores(source, model, quick_head, listed, out, batch_size, device, seed, crop)
    if scored.leaked:
        typer.echo(
            f"Warning: {scored.network} was trained on {counted(len(scored.leaked), 'picture')} "
            f"here, so its scores are too good: {some(scored.leaked)}. "
            "`covote finetune --exclude STUDY` keeps a study's pictures out.",
            err=True,
        )
    verb = "Replaced" if scored.replaced else "Wrote"
    typer.echo(f"{verb} {scored.path}: {counted(scored.items, 'item')}.")
    inputs = quoted(source) if scored.of_study else "VOTES"
    if out or not scored.of_study:
        inputs += f" --scores {quoted(scored.path)}"
    lead = "Next:" if scored.of_study else "If people have voted on these pictures,"
    typer.echo(f"{lead} `covote aggregate {inputs} --out results` combines scores and votes.")
