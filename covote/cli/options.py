"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**63 - 1, metavar="N", help="Repeats the random choices.")
]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free port.")]
