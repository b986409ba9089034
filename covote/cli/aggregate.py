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
    named_columns,
    read_inputs,
    say_written,
)
from covote.core.files import output_folder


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
    from covote.aggregation import Panel
    from covote.aggregation.outputs import write_tables

    names = ["labels.csv", "workers.csv", *([] if no_report else ["report.html"])]
    columns = named_columns(
        item_column, worker_column, label_column, confidence_column, condition_column, gold_column
    )
    inputs = read_inputs(source, scores, gold, test_runs=test_runs, columns=columns, wide=wide)
    inputs.protect_from(out / name for name in names)
    inputs.describe()
    with output_folder(out) as draft:
        panel = Panel()._fit_evidence(inputs.evidence)
        write_tables(panel, draft, bool(inputs.simulated))
        if not no_report:
            from covote.aggregation.report.panel import write_report

            verdict = write_report(
                draft / "report.html", inputs.evidence, panel, inputs.pictures, inputs.simulated
            )
            typer.echo(verdict)
    say_written(out, names, "more votes help most on the items of highest priority in labels.csv.")
