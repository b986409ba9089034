"""Forecasts accuracy against cost, before anyone is paid."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from covote.adaptive.planning.curves import forecast
from covote.adaptive.planning.pilot import draw_pilot
from covote.adaptive.planning.prices import Prices
from covote.adaptive.planning.report import Forecast, write_plan
from covote.aggregation.evidence import NONE
from covote.core.errors import InputError
from covote.core.files import output_folder
from covote.core.progress import progress
from covote.operations.inputs import Inputs
from covote.operations.written import Written
from covote.study.allocation.balance import PAPER_TRIALS
from covote.study.settings import load_settings
from covote.study.settings.adaptive import Adaptive
from covote.study.settings.pay import Pay
from covote.study.settings.recruit import LIST_FEES, USUAL_SERVICE

NAMES = ["plan.csv", "plan.html"]


@dataclass(frozen=True)
class Assumptions:
    """What is left out comes from the study, if there is one, and otherwise from the defaults."""

    study: Path | None = None
    worker_accuracy: float | None = None
    target: float | None = None
    items: int | None = None
    votes_per_item: int = 6
    trials: int | None = None
    pay: int | None = None
    service: str | None = None
    fee_percent: float | None = None


def write_forecast(inputs: Inputs, assumed: Assumptions, out: Path, seed: int = 0) -> Written:
    inputs.protect_from(out / name for name in NAMES)
    prices, target = _prices_and_target(inputs, assumed)
    rng = np.random.default_rng(seed)
    pilot = draw_pilot(inputs.evidence, assumed.worker_accuracy, rng)
    with output_folder(out, NAMES) as draft:
        watch = partial(progress, description="Trying it out")
        points = forecast(pilot, assumed.votes_per_item, prices.unlabelled, rng, watch)
        result = Forecast(pilot, points, prices, target)
        write_plan(result, draft, inputs.simulated)
    return Written(NAMES, [*result.grounds(), *result.verdicts(), *result.warnings()])


def _prices_and_target(inputs: Inputs, assumed: Assumptions) -> tuple[Prices, float | None]:
    pay, adaptive, trials, service = Pay(), Adaptive(), PAPER_TRIALS, assumed.service
    if assumed.study:
        settings = load_settings(assumed.study / "study.toml")
        pay, adaptive, trials = settings.pay, settings.adaptive, settings.design.trials
        service = service or settings.recruit.service
    if service not in (None, *LIST_FEES):
        raise InputError(f"--service is one of {', '.join(LIST_FEES)}, and not {service!r}.")
    adaptive = adaptive.model_copy(update={"target": assumed.target or adaptive.target})
    items = assumed.items or len(inputs.evidence.items)
    known = int((inputs.evidence.gold != NONE).sum())
    if items < known:
        raise InputError(f"--items counts the whole job, so it is at least the {known:,} of gold.")
    percent = assumed.fee_percent
    prices = Prices(
        items=items,
        gold=known,
        audited=min(int((inputs.evidence.random_gold() != NONE).sum()), adaptive.most_audited),
        gold_share=adaptive.gold_share,
        trials=assumed.trials or trials,
        pay=pay.most if assumed.pay is None else assumed.pay,
        fee=(LIST_FEES[service or USUAL_SERVICE] if percent is None else percent) / 100,
        currency=pay.currency,
    )
    return prices, adaptive.target
