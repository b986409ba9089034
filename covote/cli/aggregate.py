"""`covote aggregate`: labels from votes, scores and gold."""

from typing import TYPE_CHECKING

import typer

from covote.cli.inputs import (
    GoldFile,
    NoReport,
    OutFolder,
    ScoreFiles,
    TestRuns,
    VotesOrStudy,
    describe,
    say_written,
)
from covote.cli.reading import with_reading_flags

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions


@with_reading_flags
def aggregate(
    source: VotesOrStudy,
    out: OutFolder,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
    test_runs: TestRuns = False,
    no_report: NoReport = False,
    *,
    reading: "ReadingOptions",
) -> None:
    """Combine votes and model scores into labels with probabilities.

    \b
    Examples:
      covote aggregate my-study --out results
      covote aggregate votes.csv --scores resnet.csv --gold gold.csv --out results
      covote aggregate Batch_1234_batch_results.csv --out results
      covote aggregate sheet.xlsx --item-column photo --label-column species --out results
    """
    from covote.operations.aggregate import write_labels
    from covote.operations.inputs import read_inputs

    inputs = read_inputs(source, scores, gold, reading, test_runs=test_runs)
    describe(inputs)
    written = write_labels(inputs, out, report=not no_report)
    for finding in written.findings:
        typer.echo(finding)
    say_written(
        out, written.names, "more votes help most on the items of highest priority in labels.csv."
    )
