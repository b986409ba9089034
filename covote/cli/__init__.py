"""The `covote` command. Each module imports its heavy parts late, so that `--help` is quick."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

from covote.cli.overview import COMMANDS, overview
from covote.core.errors import InputError


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"covote {version('covote')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def application(wanted: str) -> typer.Typer:
    """Only the wanted command is loaded. The others are named, so that a typo gets a hint."""
    app = typer.Typer(
        callback=_options,
        help=overview(),
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        if name != wanted:
            app.command(name, hidden=True)(lambda: None)
            continue
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"covote.cli.{identifier}"), identifier)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, hidden=True)
        else:
            app.command(name, hidden=True)(command)
    return app


def main() -> None:
    """Run a command; a fault that the user can mend exits 2 without a traceback."""
    # Otherwise Python spends seconds at exit collecting what pandas and torch have imported.
    atexit.register(gc.freeze)
    # It looks up sys.stderr for each message, and so prints above a progress bar, not into it.
    notices = logging.lastResort or logging.StreamHandler()
    logging.getLogger("covote").addHandler(notices)
    wanted = next((word for word in sys.argv[1:] if word in COMMANDS), "")
    try:
        application(wanted)(prog_name="covote")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {place}{error.strerror or error}.", err=True)
        sys.exit(2)
    finally:
        logging.getLogger("covote").removeHandler(notices)
