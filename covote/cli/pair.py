"""`covote pair`: the paper's model for two classifiers."""

from enum import StrEnum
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
from covote.core.files import output_folder


class Sampler(StrEnum):
    fast = "fast"
    nuts = "nuts"


def pair(
    source: VotesOrStudy,
    members: Annotated[
        str, typer.Option(metavar="A,B", help="Two of: human, and the models' names.")
    ],
    out: OutFolder,
    scores: ScoreFiles = None,
    logits: Logits = False,
    gold: GoldFile = None,
    condition: Annotated[
        str | None, typer.Option(metavar="C", help="The condition to fit, if there are several.")
    ] = None,
    per_class: PerClass = False,
    no_confidence: NoConfidence = False,
    machine: Machine = Output.scores,
    class_prior: ClassPrior = None,
    sampler: Annotated[
        Sampler, typer.Option(help="fast integrates the latent scores out; nuts samples them.")
    ] = Sampler.fast,
    draws: Annotated[
        int, typer.Option(min=10, max=100_000, metavar="N", help="For nuts: draws in each chain.")
    ] = 1000,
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
    """Fit the model of Steyvers et al. 2022 to one pair of classifiers.

    A member is human (an item's first vote, then its second) or a model's name.

    \b
    Examples:
      covote pair my-study --condition 110 --members human,vgg19 --out pair
      covote pair votes.csv --gold gold.csv --members human,human --out pair
    """
    from covote.aggregation import Pair
    from covote.aggregation.outputs import write_pair
    from covote.operations.inputs import read_class_prior, read_inputs

    model = Pair(
        [name.strip() for name in members.split(",")],
        condition=condition,
        per_class=per_class,
        confidence=not no_confidence,
        machine=machine.value,
        class_prior=read_class_prior(class_prior),
        sampler=sampler.value,
        draws=draws,
        seed=seed,
    )
    names = ["labels.csv", "parameters.csv", "draws.nc", *([] if no_report else ["report.html"])]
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
    with output_folder(out) as draft:
        typer.echo("Fitting...", err=True)
        model._fit_evidence(inputs.evidence, logits=logits)
        write_pair(model, draft, bool(inputs.simulated))
        if not no_report:
            from covote.aggregation.pair.report import write_report

            write_report(draft / "report.html", inputs.evidence, model, inputs.simulated)
    for note in model.notes_:
        typer.echo(note)
    rho = model.parameters_.loc["rho"]
    typer.echo(f"rho is {rho['mean']:.2f} (95% interval {rho.low:.2f} to {rho.high:.2f}).")
    figures = (
        f"{key.replace('_', ' ')} {round(value, 2) if value < 20 else round(value)}"
        for key, value in model.diagnostics_.items()
        if not isinstance(value, str)
    )
    typer.echo(f"Drawn by {model.diagnostics_['method']}: {', '.join(figures)}.")
    for warning in model.warnings_:
        typer.echo(f"Warning: {warning}", err=True)
    say_written(out, names, "covote complementarity compares every pair on held-out items.")
