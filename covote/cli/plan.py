"""`covote plan`: accuracy against cost, before anyone is paid."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.inputs import EmbeddingsFile, GoldFile, OutFolder, ScoreFiles, TestRuns, describe
from covote.cli.options import Seed
from covote.cli.reading import with_reading_flags
from covote.core.errors import InputError

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions

MAX_VOTES = 20


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("it is a share between 0 and 1, such as 0.9.")
    return value


def _percent(value: float | None) -> float | None:
    if value is not None and not (value == 0 or 1 <= value <= 200):
        raise typer.BadParameter("it is in percent: 0, or from 1 to 200, such as 42.8.")
    return value


@with_reading_flags
def plan(
    out: OutFolder,
    source: Annotated[
        Path | None,
        typer.Argument(metavar="VOTES_OR_STUDY", help="A pilot's votes, or a study folder."),
    ] = None,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
    embeddings: EmbeddingsFile = None,
    worker_accuracy: Annotated[
        float | None,
        typer.Option(metavar="F", callback=_share, help="Assumed, where there is no pilot."),
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="F", callback=_share, help="The accuracy you need.")
    ] = None,
    items: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, metavar="N", help="Of the whole job; else those read."),
    ] = None,
    votes_per_item: Annotated[
        int, typer.Option(min=1, max=MAX_VOTES, metavar="N", help="The most to consider.")
    ] = 6,
    trials: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Answers a finisher; else 200.")
    ] = None,
    pay: Annotated[str | None, typer.Option(metavar="SUM", help="A finisher's; else 6.")] = None,
    service: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose fees, named as in study.toml.")
    ] = None,
    fee: Annotated[
        float | None, typer.Option(metavar="PERCENT", callback=_percent, help="Another fee.")
    ] = None,
    test_runs: TestRuns = False,
    seed: Seed = 0,
    *,
    reading: "ReadingOptions",
) -> None:
    """Plot accuracy against cost: people alone, balanced with the model, and adaptive.

    A study gives its own votes, scores, gold, embeddings, trials, pay, service and target.

    \b
    Examples:
      covote plan pilot.csv --scores resnet.csv --gold gold.csv --target 0.95 --out plan
      covote plan my-study --worker-accuracy 0.8 --out plan
    """
    from covote.operations.inputs import read_inputs
    from covote.operations.plan import Assumptions, write_forecast
    from covote.study.settings.pay import pay_cents

    if source is None and not scores and not embeddings:
        raise InputError(
            "A plan needs a pilot's votes, a study, --scores or --embeddings. Give one."
        )
    inputs = read_inputs(
        source,
        scores,
        gold,
        reading,
        test_runs=test_runs,
        needs_votes=False,
        embeddings=embeddings,
        uses_embeddings=True,
    )
    describe(inputs)
    assumed = Assumptions(
        study=source if source and source.is_dir() else None,
        worker_accuracy=worker_accuracy,
        target=target,
        items=items,
        votes_per_item=votes_per_item,
        trials=trials,
        pay=None if pay is None else pay_cents(pay),
        service=service,
        fee_percent=fee,
    )
    written = write_forecast(inputs, assumed, out, seed)
    typer.echo("\n".join(written.findings))
    typer.echo(f"Wrote {' and '.join(written.names)} in {out}.")
    typer.echo(f"Next: open {out / 'plan.html'} in a browser.")
