"""Paying, settling a case and handing back the payout sheet, each as a proposal to confirm."""

from functools import partial

from flask import Response, request

from covote.core.errors import InputError
from covote.core.money import money, to_cents
from covote.payment.reconcile import Decision
from covote.payment.sheet import SHEET
from covote.study.settings.pay import pay_cents
from covote.webapp.dashboard import pay_steps
from covote.webapp.dashboard.jobs import Ending, Job, Operation
from covote.webapp.dashboard.pay_steps import Case, MarkedSheet, PayStep
from covote.webapp.dashboard.site import Site, download, field

DECISIONS = ", ".join(f'"{one}"' for one in Decision)


def add_routes(site: Site) -> None:
    study = site.study
    job = Job(study, "pay", Ending[PayStep])

    @site.blueprint.get("/pay")
    def pay() -> str:
        return site.render("pay", False, job, sheet=study.folder / SHEET)

    @site.blueprint.get("/pay/sheet")
    def payout_sheet() -> Response:
        return download(study.folder / SHEET)

    @site.action("/pay/review", then=".pay")
    def review() -> None:
        job.start(pay_steps.review, "review")

    @site.action("/pay/sheet", then=".pay")
    def hand_back() -> None:
        if not (file := request.files.get("sheet")):
            raise InputError("Choose the payout sheet that you have marked.")
        sheet = MarkedSheet.of(file.filename or "", file.read())
        job.start(partial(pay_steps.review, sheet=sheet), f"sheet {sheet.digest}")

    @site.action(f"/pay/settle/<any({DECISIONS}):word>", then=".pay")
    def settle(word: str) -> None:
        decision = Decision(word)
        cents = pay_cents(field("sum")) if decision == Decision.OWE else 0
        case = Case(field("name"), decision, field("reason", required=False), cents)
        job.start(partial(pay_steps.review_case, case=case), repr(case))

    @site.action("/pay/confirm", then=".pay")
    def confirm_pay() -> None:
        job.confirm(field("proposal"), _carry_out)

    @site.action("/pay/discard", then=".pay")
    def discard_pay() -> None:
        job.discard(field("proposal"))


def _carry_out(step: PayStep) -> Operation[PayStep]:
    if step.case and step.settlement:
        return partial(pay_steps.settle, case=step.case, standing=step.settlement.standing)
    run = step.run
    if run.done:
        raise InputError("That has been done already.")
    if run.total and not run.by_hand and to_cents(field("most")) < run.total:
        raise InputError(
            f"The total with fees is {money(run.total, run.currency)}, which is more than you "
            "typed, so nobody was paid."
        )
    return partial(pay_steps.pay, proposal=step)
