"""`covote pair`: the paper's model for two classifiers."""

from enum import StrEnum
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


class Sampler(StrEnum):
    fast = "fast"
    nuts = "nuts"


@with_reading_flags
def pair(
    source: VotesOrStudy,
    members: Annotated[
        str, typer.Option(metavar="A,B", help="Two of: human, and the models' names.")
    ],
    out: OutFolder,
    scores: ScoreFiles = None,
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
    *,
    reading: "ReadingOptions",
) -> None:
    """Fit the model of Steyvers et al. 2022 to one pair of classifiers.

    A member is human (an item's first vote, then its second) or a model's name.

    \b
    Examples:
      covote pair my-study --condition 110 --members human,vgg19 --out pair
      covote pair votes.csv --gold gold.csv --members human,human --out pair
    """
    from covote.aggregation import Pair
    from covote.operations.inputs import read_class_prior, read_inputs
    from covote.operations.pair import write_pair_fit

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
    inputs = read_inputs(source, scores, gold, reading, test_runs=test_runs, keep_logits=True)
    inputs.files.extend([class_prior] if class_prior else [])
    describe(inputs)
    warn_if_adaptive(inputs)
    typer.echo("Fitting...", err=True)
    written = write_pair_fit(model, inputs, out, report=not no_report)
    say_findings(written)
    say_written(out, written.names, "covote complementarity compares every pair on held-out items.")
