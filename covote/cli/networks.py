"""What the commands that run a network share."""

from typing import Annotated

import typer

MODELS = "alexnet, densenet161, googlenet, resnet152, vgg19, any timm name, or a checkpoint."
Model = Annotated[str, typer.Option(metavar="NAME_OR_DIR", help=MODELS)]
BackboneName = Annotated[
    str,
    typer.Option(
        metavar="NAME_OR_DIR",
        help="dinov2-small, resnet18, resnet50, any timm name, or a checkpoint.",
    ),
]
Device = Annotated[str, typer.Option(metavar="KIND", help="auto, cuda, mps or cpu.")]
BatchSize = Annotated[
    int, typer.Option(min=1, max=4096, metavar="N", help="Pictures at a time, for each process.")
]
