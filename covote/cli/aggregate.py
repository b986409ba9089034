"""`covote aggregate`: labels from votes, scores and gold."""

import typer

from covote.cli.inputs import (
    ConditionColumn,
    ConfidenceColumn,
    GoldColumn,
    GoldFile,
    ItemColumn,
    LabelColumn,
    NoReport,
    OutFolder,
    ScoreFiles,
    TestRuns,
    VotesOrStudy,
    Wide,
    WorkerColumn,
    describe,
    named_columns,
    say_written,
)


def aggregate(
    source: VotesOrStudy,
    out: OutFolder,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
    test_runs: TestRuns = False,
    no_report: NoReport = False,
    item_column: ItemColumn = None,
    worker_column: WorkerColumn = None,
    label_column: LabelColumn = None,
    confidence_column: ConfidenceColumn = None,
    condition_column: ConditionColumn = None,
    gold_column: GoldColumn = None,
    wide: Wide = False,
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

    columns = named_columns(
        item_column, worker_column, label_column, confidence_column, condition_column, gold_column
    )
    inputs = read_inputs(source, scores, gold, test_runs=test_runs, columns=columns, wide=wide)
    describe(inputs)
    written = write_labels(inputs, out, report=not no_report)
    for finding in written.findings:
        typer.echo(finding)
    say_written(
        out, written.names, "more votes help most on the items of highest priority in labels.csv."
    )
