"""`covote embed`: a network's feature vector for each picture."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import BackboneName, BatchSize, Device
from covote.core.errors import counted
from covote.core.shell import quoted
from covote.ml.defaults import BACKBONE


def embed(
    source: Annotated[
        Path, typer.Argument(metavar="STUDY_OR_DIR", help="A study, or any folder of pictures.")
    ],
    model: BackboneName = BACKBONE,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Parquet or CSV. [default: the study's own file, or embeddings.parquet]",
        ),
    ] = None,
    batch_size: BatchSize = 16,
    device: Device = "auto",
) -> None:
    """Embed pictures, so that the votes on some can label the rest. Repeat it to resume.

    \b
    Examples:
      covote embed my-study
      covote embed photos --out photos.parquet
    """
    from covote.operations.embed import write_embeddings

    try:
        made = write_embeddings(source, model, out, batch_size, device)
    except KeyboardInterrupt:
        typer.echo("Stopped. Repeat the command to resume.", err=True)
        raise
    typer.echo(
        f"Wrote {made.path}: {counted(made.items, 'item')} by {made.network}, "
        f"{made.items - made.computed:,} of them from the cache."
    )
    inputs = quoted(source) if made.of_study else "VOTES"
    if out or not made.of_study:
        inputs += f" --embeddings {quoted(made.path)}"
    typer.echo(f"Next: `covote aggregate {inputs} --out results` combines them with the votes.")
