"""A proposal of places in words, for the command and the dashboard alike."""

from covote.core.errors import counted
from covote.core.money import money
from covote.operations.campaign import Proposal
from covote.recruiting.links import SHEET, Links
from covote.study.folder import Study


def costs(study: Study, proposal: Proposal) -> list[str]:
    launch, pay = proposal.launch, study.settings.pay
    most, fees, total, budget = (
        money(cents, launch.currency)
        for cents in (
            proposal.place_cost - proposal.place_fees,
            proposal.place_fees,
            proposal.total,
            pay.budget or 0,
        )
    )
    lost = f" {proposal.wasted:,} gave no counted finisher." if proposal.wasted else ""
    lines = [
        f"Through {launch.venue}: {proposal.filled:,} of {launch.places:,} have finished.",
        f"Places: {proposal.new_places:,} new, {proposal.places:,} in all.{lost}",
        f"Each finisher: up to {most}, and {fees} in fees.",
        f"Total with fees: up to {total}, of a budget of {budget}.",
    ]
    if early := max(pay.failed_check, pay.withdrew):
        each, rest = (
            money(cents, launch.currency)
            for cents in (early, max((pay.budget or 0) - proposal.total, 0))
        )
        lines.append(f"Each who leaves early: up to {each} and fees, from the other {rest}.")
    if launch.audience:
        lines.append(f"Audience: {launch.audience}.")
    if proposal.short:
        lines.append(f"The budget leaves {counted(proposal.short, 'place')} unfilled.")
    if launch.simulated:
        lines.append("The money is pretend, and the study is marked as simulated for good.")
    return lines


def what_is_open(study: Study, proposal: Proposal) -> str:
    recruit = study.settings.recruit
    if (launch := study.launch()) and launch.notice:
        return launch.notice
    if proposal.is_over:
        return "No place is left to fill."
    if recruit.service_pays:
        return "The places are open."
    if recruit.links.single_use:
        return f"Wrote {study.folder / SHEET}. Give each person one link."
    link = Links(study).link("ID") if recruit.links.id_parameter else f"{recruit.address}/"
    return f"The study is open at {link}"
