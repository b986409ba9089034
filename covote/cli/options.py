"""Arguments that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from covote.core.errors import InputError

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
Crop = Annotated[
    bool, typer.Option("--crop", help="Keep only the largest central square, as the paper does.")
]
AllowBlank = Annotated[
    bool, typer.Option("--allow-blank", help="Keep pictures that look nearly blank.")
]
Dropout = Annotated[
    float, typer.Option(metavar="F", callback=_share, help="The chance that one leaves part-way.")
]
Host = Annotated[str, typer.Option(metavar="H", help="0.0.0.0 lets other machines connect.")]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free port.")]


def names(typed: str | None) -> list[str] | None:
    """Read a list with commas."""
    if typed is None:
        return None
    return [part.strip() for part in typed.strip().removesuffix(",").split(",")]


def noise_levels(typed: str) -> list[int]:
    """Read `--noise`: a list, ranges as first:last:step, or off."""
    from covote.imaging.noise import MAX_OMEGA

    if typed.strip().casefold() in ("off", "none"):
        return []
    levels: list[int] = []
    for part in typed.strip().removesuffix(",").split(","):
        found = re.fullmatch(r"\s*(\d{1,3})(?::(\d{1,3}):([1-9]\d{0,2}))?\s*", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= MAX_OMEGA:
            raise InputError(
                f"--noise takes whole degrees from 0 to {MAX_OMEGA}, as a list (80,95), as "
                f"first:last:step (0:130:5), or off. {part.strip()!r} is none of these."
            )
        levels += range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1))
    if len(set(levels)) < len(levels):
        raise InputError(f"--noise {typed} has a level twice. Give each once.")
    return sorted(levels)
