"""`covote behaviour`: accuracy, reliance on advice and error consistency."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.inputs import (
    GoldFile,
    OutFolder,
    ScoreFiles,
    TestRuns,
    VotesOrStudy,
    describe,
    say_written,
    warn_if_adaptive,
)
from covote.cli.reading import with_reading_flags

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions


@with_reading_flags
def behaviour(
    source: VotesOrStudy,
    out: OutFolder,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
    test_runs: TestRuns = False,
    group_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of the groups.")
    ] = None,
    time_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of response times.")
    ] = None,
    *,
    reading: "ReadingOptions",
) -> None:
    """Report how people did, how they took a model's advice, and whose errors are alike.

    The true classes come from the study, from --gold, or from a column `truth` of the votes.

    \b
    Examples:
      covote behaviour my-study --out behaviour
      covote behaviour votes.csv --gold gold.csv --scores resnet.csv --out behaviour
    """
    from covote.operations.behaviour import write_behaviour
    from covote.operations.inputs import read_inputs

    more = {"group": group_column, "time": time_column}
    columns = {**reading.columns, **{role: name for role, name in more.items() if name}}
    reading = replace(reading, columns=columns, every_trial=True)
    inputs = read_inputs(source, scores, gold, reading, test_runs=test_runs)
    describe(inputs)
    warn_if_adaptive(inputs)
    typer.echo("Analysing...", err=True)
    written = write_behaviour(inputs, out)
    for finding in written.findings:
        typer.echo(finding)
    for warning in written.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    say_written(out, written.names, "")
