"""`covote complementarity`: the paper's pairs in every condition, cross-validated."""

from typing import Annotated

import typer

from covote.cli.inputs import (
    ClassPrior,
    ConditionColumn,
    ConfidenceColumn,
    GoldColumn,
    GoldFile,
    ItemColumn,
    LabelColumn,
    Logits,
    Machine,
    NoConfidence,
    NoReport,
    OutFolder,
    Output,
    PerClass,
    ScoreFiles,
    TestRuns,
    VotesOrStudy,
    Wide,
    WorkerColumn,
    describe,
    named_columns,
    say_written,
    warn_if_adaptive,
)
from covote.cli.options import Seed
from covote.core.errors import counted
from covote.core.files import output_folder

TABLES = ["comparisons", "pairs", "accuracy", "confusions", "classes", "parameters", "fits"]


def complementarity(
    source: VotesOrStudy,
    out: OutFolder,
    scores: ScoreFiles = None,
    logits: Logits = False,
    gold: GoldFile = None,
    per_class: PerClass = False,
    no_confidence: NoConfidence = False,
    machine: Machine = Output.scores,
    variants: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            show_default=False,
            help="More variants to fit: all, or rows of the paper's Table S2, such as 1,6.",
        ),
    ] = "",
    class_prior: ClassPrior = None,
    people: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Votes to use of each item. By default up to 6."),
    ] = None,
    ignore_levels: Annotated[
        bool, typer.Option("--ignore-levels", help="Pair models across fine-tuning levels.")
    ] = False,
    no_class_table: Annotated[
        bool, typer.Option("--no-class-table", help="Skip discrimination and bias by class.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=512, metavar="N", help="Fits at once. By default one a core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask cluster.")
    ] = None,
    seed: Seed = 0,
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
    """Find out whether a person with a model beats two people and two models.

    This is the analysis of Steyvers et al. 2022. Models named NETWORK@LEVEL are grouped by their
    fine-tuning level. If it is interrupted, the same command goes on where it stopped.

    \b
    Examples:
      covote complementarity my-study --out analysis
      covote complementarity votes.csv --scores scores.csv --gold gold.csv --out analysis
    """
    from covote.aggregation.complementarity.design import Comparison
    from covote.aggregation.complementarity.plan import FitSchedule
    from covote.aggregation.complementarity.results import Results
    from covote.aggregation.complementarity.verdict import doubts, verdicts
    from covote.aggregation.complementarity.workers import run_fits, saved_fits, workers
    from covote.aggregation.outputs import write_marked
    from covote.aggregation.pair.variant import Variant, listed_variants
    from covote.operations.inputs import read_class_prior, read_inputs

    chosen = [Variant(per_class, not no_confidence, machine.value), *listed_variants(variants)]
    names = [f"{table}.csv" for table in TABLES] + ([] if no_report else ["report.html"])
    columns = named_columns(
        item_column, worker_column, label_column, confidence_column, condition_column, gold_column
    )
    inputs = read_inputs(
        source, scores, gold, test_runs=test_runs, logits=logits, columns=columns, wide=wide
    )
    inputs.files.extend([class_prior] if class_prior else [])
    inputs.protect_from(out / name for name in names)
    describe(inputs)
    warn_if_adaptive(inputs)
    design = Comparison(
        inputs.evidence,
        people=people,
        grouped=not ignore_levels,
        logits=logits,
        class_prior=read_class_prior(class_prior),
        seed=seed,
    )
    plan = FitSchedule(design, chosen, by_class=not no_class_table)
    for note in plan.notes:
        typer.echo(note)

    saved = out / "saved-fits"
    with workers(jobs, scheduler):
        with output_folder(out) as draft:
            (draft / saved.name).mkdir()
        fits = saved_fits(plan.pending, saved)
        if fits:
            typer.echo(f"Reusing {counted(len(fits), 'fit')} of {len(plan.pending):,} in {saved}.")
        fits |= run_fits({key: job for key, job in plan.pending.items() if key not in fits}, saved)

    results = Results(plan, fits)
    with output_folder(out) as draft:
        for table in TABLES:
            write_marked(getattr(results, table), draft / f"{table}.csv", bool(inputs.simulated))
        if not no_report:
            from covote.aggregation.complementarity.report import write_report

            write_report(draft, results, inputs.simulated)
    for verdict in verdicts(results):
        level = f"[{verdict.level}] " if verdict.level else ""
        typer.echo("\n  ".join([level + verdict.headline, *verdict.details]))
    for doubt in doubts(results):
        typer.echo(f"Warning: {doubt}", err=True)
    written = names if no_report else [*names, "figures/"]
    say_written(out, written, "comparisons.csv has the lead of each model in each condition.")
