"""`covote serve`: the study's web server."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import Port, StudyFolder
from covote.core.errors import InputError
from covote.core.shell import quoted


def serve(
    study: StudyFolder,
    host: Annotated[
        str, typer.Option(metavar="H", help="0.0.0.0 lets other machines connect.")
    ] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[
        int, typer.Option(min=1, max=64, metavar="N", help="Processes; several need `postgres`.")
    ] = 1,
) -> None:
    """Serve the study to participants, until Ctrl-C.

    \b
    Example:
      covote serve my-study --port 8000
    """
    # Arrow's own allocator keeps back 20 MB in each process, for speed that a server does not need.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from covote.adaptive.supervisor import refitting
    from covote.core.listening import listen
    from covote.study.folder import open_study
    from covote.study.participants.participation import Participation
    from covote.webapp.app import create_app
    from covote.webapp.server import Server

    if workers == 1:
        with open_study(study) as opened:
            server = Server(opened, host, port)
            _announce(study, server.url)
            with refitting(opened):
                server.run()
        return
    if not (find_spec("gunicorn") and find_spec("fcntl")):
        raise InputError(
            "Several workers need Linux or macOS, and the extra `postgres`. "
            'In Covote\'s folder, run `pip install ".[postgres]"`.'
        )
    from covote.webapp.workers import Workers

    with open_study(study) as opened:
        create_app(Participation(opened))  # so that a fault is named once, and not by each worker
    listener, url = listen(host, port)
    _announce(study, url)
    with refitting(opened):
        Workers(study, listener, workers).run()


def _announce(study: Path, url: str) -> None:
    typer.echo(f"Take part at {url}/")
    typer.echo(f"Preview, storing nothing, at {url}/preview")
    typer.echo(f"Watch at {url}/dashboard/ (`covote password {quoted(study)}` sets its password).")
    typer.echo("Ctrl-C stops the server.")
