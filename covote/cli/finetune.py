"""`covote finetune`: trains a published network further on your own labelled pictures."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import (
    BatchSize,
    Device,
    Model,
)
from covote.cli.options import Crop, Seed, noise_levels
from covote.core.shell import quoted
from covote.ml.defaults import CLASSIFIER


def finetune(
    images: Annotated[
        Path, typer.Option(metavar="DIR", help="Pictures, in a folder for each class.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or a run to resume.")],
    model: Model = CLASSIFIER,
    epochs: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="Passes over the pictures.")
    ] = 10,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(metavar="STUDY", help="Keep this study's pictures out. Repeatable."),
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(
            metavar="LEVELS",
            help="Phase noise on grey squares, a level for each batch: 80,95 or 0:130:5 or off. "
            "[default: 0:130:5 if the study to --exclude has phase noise, else off]",
        ),
    ] = None,
    crop: Crop = False,
    new_head: Annotated[
        bool, typer.Option("--new-head", help="Even if the network knows every class by name.")
    ] = False,
    no_flip: Annotated[
        bool, typer.Option("--no-flip", help="Never mirror a picture: for letters or arrows.")
    ] = False,
    partial: Annotated[
        float, typer.Option(metavar="F", help="The share of an epoch at the level `partial`.")
    ] = 0.25,
    learning_rate: Annotated[
        float | None,
        typer.Option(metavar="F", help="AdamW's peak rate. [default: to suit the weights]"),
    ] = None,
    batch_size: BatchSize = 16,
    device: Device = "auto",
    full_precision: Annotated[
        bool, typer.Option("--full-precision", help="Train in 32 bits on any hardware.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Fine-tune a network on your pictures. Repeat the command to resume it.

    \b
    Examples:
      covote finetune --images photos --epochs 3 --exclude my-study --out tuned
      torchrun --nproc-per-node 4 -m covote finetune --images photos --out tuned
    """
    levels = None if noise is None else noise_levels(noise)
    from covote.operations.networks import require_torch

    require_torch()
    from covote.ml.finetuning.history import PLOT
    from covote.ml.finetuning.settings import TrainingSettings
    from covote.operations.finetune import default_noise, fine_tune

    settings = TrainingSettings(
        model=model,
        epochs=epochs,
        noise=default_noise(out, exclude or []) if levels is None else levels,
        batch_size=batch_size,
        learning_rate=learning_rate,
        partial=partial,
        new_head=new_head,
        flip=not no_flip,
        seed=seed,
        crop=crop,
    )
    try:
        written = fine_tune(images, out, settings, exclude or [], device, full_precision)
    except KeyboardInterrupt:
        typer.echo("Stopped. Repeat the command to resume.", err=True)
        raise
    if written:
        study = exclude[0] if exclude else Path("STUDY")
        typer.echo(f"Wrote the levels {', '.join(written)} and {PLOT} in {out}.")
        typer.echo(
            f"Next: `covote score {quoted(study)} --model {quoted(out)}` scores with the last "
            f"level, and `--model {quoted(out / written[0])}` with another."
        )
