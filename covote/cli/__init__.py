"""The `covote` command. Each module imports its heavy parts late, so that `--help` is quick."""

import logging
import sys

import typer

from covote.cli import (
    aggregate,
    backup,
    complementarity,
    copy,
    demo,
    erase,
    exclude,
    export,
    filter,
    finetune,
    init,
    ledger,
    pair,
    password,
    pay,
    plan,
    recruit,
    rehearse,
    score,
    serve,
    settle,
    stand_in,
    status,
)
from covote.core.errors import InputError

app = typer.Typer(
    help="Image labels from people and neural networks together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    demo.demo,
    init.init,
    plan.plan,
    copy.copy,
    serve.serve,
    password.password,
    rehearse.rehearse,
    status.status,
    exclude.exclude,
    erase.erase,
    backup.backup,
    stand_in.stand_in,
    pay.pay,
    settle.settle,
    ledger.ledger,
    finetune.finetune,
    score.score,
    export.export,
    aggregate.aggregate,
    pair.pair,
    complementarity.complementarity,
):
    app.command()(command)
app.add_typer(recruit.recruit, name="recruit")
app.add_typer(filter.commands, name="filter")


def main() -> None:
    """Run a command; a fault that the user can mend exits 2 without a traceback."""
    # It looks up sys.stderr for each message, and so prints above a progress bar, not into it.
    notices = logging.lastResort or logging.StreamHandler()
    logging.getLogger("covote").addHandler(notices)
    try:
        app(prog_name="covote")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {place}{error.strerror or error}.", err=True)
        sys.exit(2)
    finally:
        logging.getLogger("covote").removeHandler(notices)
