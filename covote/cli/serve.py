"""`covote serve`: the study's web server."""

from typing import Annotated

import typer

from covote.cli.options import Port, StudyFolder


def serve(
    study: StudyFolder,
    host: Annotated[
        str, typer.Option(metavar="H", help="0.0.0.0 lets other machines connect.")
    ] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Serve the study to participants, until Ctrl-C.

    \b
    Example:
      covote serve my-study --port 8000
    """
    from covote.study.folder import open_study
    from covote.webapp.server import Server

    with open_study(study) as opened:
        server = Server(opened, host, port)
        typer.echo(f"Take part at {server.url}/")
        typer.echo(f"Preview, storing nothing, at {server.url}/preview")
        typer.echo(f"Ctrl-C stops the server. `covote status {study}` shows progress.")
        server.run()
