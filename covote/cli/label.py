"""`covote label`: from a folder of pictures to a team at work, in one step."""

import socket
import webbrowser
from pathlib import Path
from threading import Thread
from typing import Annotated
from urllib.parse import urlsplit

import typer

from covote.cli.networks import Device
from covote.cli.options import Host, Port, Seed, names
from covote.core.shell import quoted
from covote.ml.defaults import BACKBONE

IN_USE = "If `covote label` runs already, use its links. Otherwise choose another --host or --port."


def label(
    pictures: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of pictures, or a team's study.")
    ],
    classes: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The classes, in order. Quote a list that has spaces."),
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Who labels, starting with you. [default: me]"),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study's folder. [default: DIR-study]")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_DIR", help=f"The network that embeds. [default: {BACKBONE}]"),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the links.")] = False,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Label a folder of pictures, alone or as a team, until Ctrl-C. Repeat it to resume.

    \b
    Examples:
      covote label photos --classes oak,ash,birch
      covote label photos --classes oak,ash,birch --team anna,ben --host 0.0.0.0
    """
    from covote.adaptive.supervisor import refitting
    from covote.core.listening import listen
    from covote.core.processes import Child
    from covote.operations.team import catch_up, start_or_resume
    from covote.study.folder import open_study
    from covote.study.participants.members import member_keys
    from covote.webapp.dashboard.passwords import entry_key
    from covote.webapp.server import Server

    listener, url = listen(host, port, IN_USE)  # first, so that a second `label` changes nothing
    with listener:
        folder, notes = start_or_resume(pictures, study, names(classes), names(team), seed)
        typer.echo("\n".join(notes))
        with open_study(folder) as opened:
            server, keys = Server(opened, listener=listener), member_keys(opened)
            for_others = opened.settings.recruit.public_url or _named(url, host)
            _announce(keys, for_others, url, entry_key(opened))
            with refitting(opened), Child(catch_up, folder.resolve(), model, device):
                if not no_browser:
                    own = f"{url}/#key={next(iter(keys.values()))}"
                    Thread(target=webbrowser.open, args=[own], daemon=True).start()
                server.run()
    typer.echo(
        f"\nEvery answer is kept. Next: `covote dataset {quoted(folder)} --out DIR`, or "
        f"`covote label {quoted(pictures if study is None else folder)}` to go on."
    )


def _named(url: str, host: str) -> str:
    """A server that listens everywhere is known to the others by this machine's name."""
    everywhere = host in ("0.0.0.0", "::")
    return f"http://{socket.gethostname()}:{urlsplit(url).port}" if everywhere else url


def _announce(keys: dict[str, str], address: str, own_url: str, entry_key: str) -> None:
    from covote.study.settings.recruit import LOOPBACK

    width = max(map(len, keys))
    typer.echo("Each link is private to its person:")
    for name, key in keys.items():
        typer.echo(f"  {name:{width}}  {address.rstrip('/')}/#key={key}")
    if len(keys) > 1 and urlsplit(address).hostname in LOOPBACK:
        typer.echo("The links work only on this machine. --host 0.0.0.0 lets others in.")
    dashboard = f"/dashboard/login?key={entry_key}"
    if urlsplit(own_url).hostname in LOOPBACK:
        typer.echo(f"Watch and review, on this machine, at\n  {own_url}{dashboard}")
    elif urlsplit(address).scheme == "https":
        typer.echo(f"Watch and review at\n  {address.rstrip('/')}{dashboard}")
    else:
        typer.echo("Without HTTPS, the dashboard does not open at this host. Use --host 0.0.0.0.")
    typer.echo("Ctrl-C stops the server.")
