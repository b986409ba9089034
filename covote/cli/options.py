"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MAX_DROPOUT = 0.95


def _share(value: float) -> float:
    if not 0 <= value <= MAX_DROPOUT:  # a range of the option's own would let NaN through
        raise typer.BadParameter(f"it is a share from 0 to {MAX_DROPOUT}, such as 0.3.")
    return value


StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**63 - 1, metavar="N", help="Repeats the random choices.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Dropout = Annotated[
    float, typer.Option(metavar="F", callback=_share, help="The chance that one leaves part-way.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free port.")]
