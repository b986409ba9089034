"""How many finishers an adaptive study's budget pays for."""

from covote.study.allocation.balance import BalancePlan
from covote.study.fees import Fees
from covote.study.settings import Settings


def wanted_places(settings: Settings, plan: BalancePlan) -> int:
    """Never more than the balanced design has."""
    limits = [plan.finishers]
    if settings.design.adaptive:
        if settings.adaptive.budget_answers:
            limits.append(settings.adaptive.budget_answers // plan.trials)
        if settings.pay.budget is not None and settings.pay.most:
            cost = Fees.listed(settings.recruit.service).cost(
                settings.pay.most, settings.pay.finished
            )
            limits.append(max(settings.pay.budget // cost, 1))
    return min(limits)
