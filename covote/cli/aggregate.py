"""`covote aggregate`: labels from votes, scores, gold and embeddings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.inputs import (
    EmbeddingsFile,
    GoldFile,
    NoReport,
    OutFolder,
    ScoreFiles,
    TestRuns,
    describe,
    say_written,
)
from covote.cli.options import Seed
from covote.cli.reading import with_reading_flags
from covote.core.errors import InputError

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions


@with_reading_flags
def aggregate(
    out: OutFolder,
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="VOTES_OR_STUDY", help="A table of item, worker and label, or a study folder."
        ),
    ] = None,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
    embeddings: EmbeddingsFile = None,
    save_panel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep what was learned, for --panel.")
    ] = None,
    panel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Label new items with a saved panel.")
    ] = None,
    test_runs: TestRuns = False,
    no_report: NoReport = False,
    seed: Seed = 0,
    *,
    reading: "ReadingOptions",
) -> None:
    """Combine votes, model scores and embeddings into labels with probabilities.

    \b
    Examples:
      covote aggregate my-study --out results
      covote aggregate votes.csv --scores resnet.csv --gold gold.csv --out results
      covote aggregate votes.csv --embeddings dino.parquet --save-panel panel.npz --out results
      covote aggregate --panel panel.npz --embeddings new.parquet --out new
      covote aggregate Batch_1234_batch_results.csv --out results
      covote aggregate sheet.xlsx --item-column photo --label-column species --out results
    """
    from covote.aggregation.panel.storage import read_panel
    from covote.operations.aggregate import reading_for, write_labels, write_predictions
    from covote.operations.inputs import read_inputs

    if source is None and not ((panel or gold) and (scores or embeddings)):
        raise InputError(
            "Give a table of votes or a study folder. Scores or embeddings are enough only "
            "with --gold or --panel."
        )
    if panel and save_panel:
        raise InputError("A saved panel learns nothing new. Give --panel or --save-panel.")
    saved = read_panel(panel) if panel else None
    inputs = read_inputs(
        source,
        scores,
        gold,
        reading_for(saved, reading) if saved else reading,
        test_runs=test_runs,
        needs_votes=saved is None,
        embeddings=embeddings,
        uses_embeddings=saved is None or saved.parameters.classifier is not None,
    )
    describe(inputs)
    if saved:
        written, then = write_predictions(inputs, saved, out), "look at the least probable labels."
    else:
        written = write_labels(
            inputs, out, not no_report, reading=reading, save=save_panel, seed=seed
        )
        then = "more votes help most on the items of highest priority in labels.csv."
    for finding in written.findings:
        typer.echo(finding)
    say_written(out, written.names, then)
