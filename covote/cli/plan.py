"""`covote plan`: accuracy against cost, before anyone is paid."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.inputs import GoldFile, OutFolder, ScoreFiles, TestRuns, read_inputs
from covote.cli.options import Seed
from covote.core.errors import InputError
from covote.core.files import output_folder

MAX_VOTES = 20
NAMES = ("plan.csv", "plan.html")


class Service(StrEnum):
    PROLIFIC = "prolific"
    MTURK = "mturk"
    LINKS = "links"


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("it is a share between 0 and 1, such as 0.9.")
    return value


def _percent(value: float | None) -> float | None:
    if value is not None and not (value == 0 or 1 <= value <= 200):
        raise typer.BadParameter("it is in percent: 0, or from 1 to 200, such as 42.8.")
    return value


def plan(
    out: OutFolder,
    source: Annotated[
        Path | None,
        typer.Argument(metavar="VOTES_OR_STUDY", help="A pilot's votes, or a study folder."),
    ] = None,
    scores: ScoreFiles = None,
    gold: GoldFile = None,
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
    service: Annotated[Service | None, typer.Option(help="Whose fees; else Prolific's.")] = None,
    fee: Annotated[
        float | None, typer.Option(metavar="PERCENT", callback=_percent, help="Another fee.")
    ] = None,
    test_runs: TestRuns = False,
    seed: Seed = 0,
) -> None:
    """Plot accuracy against cost: people alone, balanced with the model, and adaptive.

    A study gives its own votes, scores, gold, trials, pay, service and target.

    \b
    Examples:
      covote plan pilot.csv --scores resnet.csv --gold gold.csv --target 0.95 --out plan
      covote plan my-study --worker-accuracy 0.8 --out plan
    """
    import numpy as np

    from covote.adaptive.planning.curves import forecast
    from covote.adaptive.planning.pilot import draw_pilot
    from covote.adaptive.planning.prices import Prices
    from covote.adaptive.planning.report import Forecast, write_plan
    from covote.aggregation.evidence import NONE
    from covote.core.progress import progress
    from covote.study.allocation.balance import PAPER_TRIALS
    from covote.study.settings import load_settings
    from covote.study.settings.adaptive import Adaptive
    from covote.study.settings.pay import Pay, pay_cents
    from covote.study.settings.recruit import LIST_FEES

    if source is None and not scores:
        raise InputError("A plan needs a pilot's votes, a study folder or --scores. Give one.")
    inputs = read_inputs(source, scores, gold, test_runs=test_runs, needs_votes=False)
    inputs.protect_from(out / name for name in NAMES)
    terms, adaptive = Pay(), Adaptive()
    if source and source.is_dir():
        settings = load_settings(source / "study.toml")
        terms, adaptive, trials = settings.pay, settings.adaptive, trials or settings.design.trials
        service = service or Service(settings.recruit.service or Service.PROLIFIC)
    adaptive = adaptive.model_copy(update={"target": target or adaptive.target})
    items = items or len(inputs.evidence.items)
    known = int((inputs.evidence.gold != NONE).sum())
    if items < known:
        raise InputError(f"--items counts the whole job, so it is at least the {known:,} of gold.")
    prices = Prices(
        items=items,
        gold=known,
        audited=min(known, adaptive.most_audited),
        gold_share=adaptive.gold_share,
        trials=trials or PAPER_TRIALS,
        pay=terms.most if pay is None else pay_cents(pay),
        fee=(LIST_FEES[service or Service.PROLIFIC] if fee is None else fee) / 100,
        currency=terms.currency,
    )
    rng = np.random.default_rng(seed)
    pilot = draw_pilot(inputs.evidence, worker_accuracy, rng)
    inputs.describe()
    with output_folder(out) as draft:
        points = forecast(
            pilot, votes_per_item, rng, lambda turns: progress(turns, "Trying it out")
        )
        outlook = Forecast(pilot, points, prices, adaptive.target)
        write_plan(outlook, draft, inputs.simulated)
    typer.echo("\n".join([*outlook.grounds(), *outlook.verdicts()]))
    typer.echo(
        f"Wrote {' and '.join(NAMES)} in {out}.\nNext: open {out / 'plan.html'} in a browser."
    )
