"""`covote complementarity`: the paper's pairs in every condition, cross-validated."""

from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.inputs import (
    ClassPrior,
    GoldFile,
    Machine,
    NoConfidence,
    NoReport,
    OutFolder,
    Output,
    PerClass,
    ScoreFiles,
    TestRuns,
    VotesOrStudy,
    describe,
    say_findings,
    say_written,
    warn_if_adaptive,
)
from covote.cli.options import Seed
from covote.cli.reading import with_reading_flags

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions


@with_reading_flags
def complementarity(
    source: VotesOrStudy,
    out: OutFolder,
    scores: ScoreFiles = None,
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
    *,
    reading: "ReadingOptions",
) -> None:
    """Find out whether a person with a model beats two people and two models.

    This is the analysis of Steyvers et al. 2022. Models named NETWORK@LEVEL are grouped by their
    fine-tuning level. If it is interrupted, the same command goes on where it stopped.

    \b
    Examples:
      covote complementarity my-study --out analysis
      covote complementarity votes.csv --scores scores.csv --gold gold.csv --out analysis
    """
    from covote.aggregation.pair.variant import Variant, listed_variants
    from covote.operations.complementarity import schedule_fits, write_analysis
    from covote.operations.inputs import read_class_prior, read_inputs

    chosen = [Variant(per_class, not no_confidence, machine.value), *listed_variants(variants)]
    inputs = read_inputs(source, scores, gold, reading, test_runs=test_runs, keep_logits=True)
    inputs.files.extend([class_prior] if class_prior else [])
    describe(inputs)
    warn_if_adaptive(inputs)
    schedule = schedule_fits(
        inputs,
        chosen,
        people=people,
        grouped=not ignore_levels,
        by_class=not no_class_table,
        class_prior=read_class_prior(class_prior),
        seed=seed,
    )
    for note in schedule.notes:
        typer.echo(note)
    written = write_analysis(
        schedule, inputs, out, typer.echo, report=not no_report, jobs=jobs, scheduler=scheduler
    )
    say_findings(written)
    say_written(out, written.names, "comparisons.csv has the lead of each model in each condition.")
