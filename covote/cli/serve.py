"""`covote serve`: the study's web server."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import Host, Port, StudyFolder
from covote.core.shell import quoted


def serve(
    study: StudyFolder,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="How many processes serve.")
    ] = 1,
) -> None:
    """Serve the study to participants, until Ctrl-C.

    \b
    Example:
      covote serve my-study --port 8000
    """
    from covote.adaptive.supervisor import refitting
    from covote.study.folder import open_study
    from covote.study.participants.members import member_links
    from covote.webapp.server import Server

    with open_study(study) as opened:
        server = Server(opened, host, port)
        links = {}
        if opened.settings.team:
            links = member_links(opened, opened.settings.recruit.address or server.url)
        _announce(study, server.url, links)
        with refitting(opened), server.with_workers(workers - 1):
            server.run()


def _announce(study: Path, url: str, links: dict[str, str]) -> None:
    ways_in = [f"{name} takes part at {link}" for name, link in links.items()]
    typer.echo("\n".join(ways_in) or f"Take part at {url}/")
    typer.echo(f"Preview, storing nothing, at {url}/preview")
    typer.echo(f"Watch at {url}/dashboard/ (`covote password {quoted(study)}` sets its password).")
    typer.echo("Ctrl-C stops the server.")
