"""The `covote` command. Each module imports its heavy parts late, so that `--help` is quick."""

import sys

import typer

from covote.cli.aggregate import aggregate
from covote.core.errors import InputError

app = typer.Typer(
    help="Image labels from people and neural networks together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None:
    pass


app.command()(aggregate)


def main() -> None:
    """Run a command; a fault that the user can mend exits 2 without a traceback."""
    try:
        app(prog_name="covote")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {place}{error.strerror or error}.", err=True)
        sys.exit(2)
