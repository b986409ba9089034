"""`covote status`: progress, quality and money."""

import math
from functools import partial
from typing import TYPE_CHECKING

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import InputError, counted, some
from covote.core.money import money
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.monitoring.figures import Status
    from covote.monitoring.team import TeamStatus


def status(study: StudyFolder) -> None:
    """Show how far the study is, how well people do, and what it has cost.

    \b
    Example:
      covote status my-study
    """
    from covote.monitoring.monitor import Monitor
    from covote.monitoring.team import team_status
    from covote.study.design import pending_changes
    from covote.study.folder import open_study
    from covote.study.tasks import task_of

    with open_study(study) as opened:
        real, rehearsed = (Monitor(opened, test_runs).status() for test_runs in (False, True))
        currency, task = opened.settings.pay.currency, task_of(opened)
        faults, changes, has_team = real.faults, [], opened.settings.team is not None
        if has_team and not real.gold_fault:
            _show_team("The team", team_status(opened, test_runs=False))
            if opened.settings.pay.most:
                _show_money(real, currency)
            if rehearsed.funnel["arrived"]:
                _show_team("\nTest runs (simulated)", team_status(opened, test_runs=True))
        try:
            changes = pending_changes(opened)
        except InputError as error:
            faults.append(str(error))
        if changes and real.stimulus_fault:
            faults.remove(real.stimulus_fault)  # nobody has answered, so it may still change
    if not has_team:
        _show_participants(real, rehearsed, currency, task.rated)
    _show_models(real)
    if faults:
        raise InputError("\n".join(faults))
    if changes:
        typer.echo(f"\nThe next `covote serve` takes up a changed design: {'; '.join(changes)}.")
    if has_team:
        typer.echo(
            f"\nNext: `covote label {quoted(study)}` serves the team and the review, and "
            f"`covote dataset {quoted(study)} --out DIR` writes the labels."
        )
    else:
        typer.echo(f"\n{_next_step(real, task.adds_items, quoted(study))}")


def _show_team(heading: str, team: "TeamStatus") -> None:
    outlook = team.outlook.sentences() if team.answered else []
    if team.labels.blind_check and not team.outlook.target:  # a measure beats an estimate
        outlook = team.outlook.warnings
    lines = [*team.sentences(), *outlook, *team.warnings]
    typer.echo(f"{heading}: " + "\n  ".join(lines))
    if team.members:
        width = max(len(member.name) for member in team.members) + 2
        typer.echo(f"  {'':{width}}{'answers':>8}  same as the label")
        for one in team.members:
            share = "" if math.isnan(one.agreement) else f"{one.agreement:.0%}"
            typer.echo(
                f"  {one.name:{width}}{one.answers:>8,}{share:>19}{' excluded' * one.excluded}"
            )
    if by_label := _counts(team.labels.by_label):
        typer.echo(f"  By label: {by_label}")
    typer.echo(f"  {team.advice}")


def _show_participants(real: "Status", rehearsed: "Status", currency: str, rated: bool) -> None:
    _show_progress("Simulated participants" if real.simulated else "Real participants", real)
    _show_money(real, currency)
    _show_quality(real, rated)
    if rehearsed.funnel["arrived"]:
        _show_progress("\nTest runs (simulated)", rehearsed)
        _show_quality(rehearsed, rated)


def _next_step(figures: "Status", adds_items: str | None, study: str) -> str:
    state, step = (
        "",
        f"`covote serve {study}`, and `covote recruit launch {study}` to invite people",
    )
    analyse = f"`covote aggregate {study} --out results`"
    if figures.complete and adds_items:
        state, step = "No round is open. ", f"`covote {adds_items} {study}`"
    elif figures.complete:
        state, step = "The study is complete. ", analyse
    elif figures.launch and figures.launch.state == "closed":
        state, step = "Recruiting has ended. ", analyse
    elif figures.launch and figures.prospect.needs_researcher:
        step = f"`covote recruit extend {study}` tops up the places"
    elif figures.launch or figures.funnel["arrived"]:
        step = f"keep `covote serve {study}` running until the study is complete"
    pay = f"`covote pay {study}` pays those who are owed. Then: "
    return f"{state}Next: {pay if figures.money and figures.money.owed else ''}{step}."


def _show_progress(heading: str, figures: "Status") -> None:
    typer.echo(f"{heading}: {figures.filled:,} of {counted(figures.places, 'place')} finished")
    typer.echo(f"  {_counts(figures.funnel) or 'Nobody has arrived yet'}")
    if elsewhere := _counts(figures.elsewhere):
        typer.echo(f"  {elsewhere}")
    votes = f"  {figures.votes_counted:,} of {figures.votes_needed:,} votes counted"
    if figures.outlook:
        typer.echo("\n  ".join([votes, *figures.outlook.sentences()]))
    else:
        complete = figures.items_by_votes[-1]
        typer.echo(f"{votes}; {complete:,} of {counted(figures.items, 'item')} complete")
    if 0 < figures.votes_counted < figures.votes_needed:
        last = len(figures.items_by_votes) - 1 if figures.outlook else None
        spread = {
            f"with {votes}{' or more' * (votes == last)}": items
            for votes, items in enumerate(figures.items_by_votes)
        }
        typer.echo(f"  Items by their votes: {_counts(spread)}")
    if not math.isnan(figures.median_minutes):
        typer.echo(f"  Median time: {figures.median_minutes:.1f} minutes")
    if (prospect := figures.prospect).minutes > 0:
        typer.echo(f"  About {prospect.headline} left, {prospect.detail.lower()}")
    elif prospect.needs_researcher:
        typer.echo(f"  {prospect.detail}")


def _show_money(figures: "Status", currency: str) -> None:
    amount = partial(money, currency=currency)
    if sums := figures.money:
        doubt = f", of which {amount(sums.unknown)} may have been sent" if sums.unknown else ""
        typer.echo(
            f"  {amount(sums.paid)} paid, with {amount(sums.fees)} in fees; "
            f"{'' if figures.pay_is_graded else 'at least '}{amount(sums.owed)} owed{doubt}"
        )
    if figures.hourly_pay is not None:
        typer.echo(f"  Median pay: {amount(figures.hourly_pay)} an hour")
    if launch := figures.launch:
        state = f"is {figures.recruiting}, for {counted(launch.places, 'finisher')}"
        typer.echo(f"  Recruiting through {launch.venue} {state}")
    for notice in figures.notices:
        typer.echo(f"  {notice}")
    if figures.entry_paused:
        typer.echo("  Entry is paused on the dashboard")


def _show_quality(figures: "Status", rated: bool) -> None:
    if figures.votes_counted:
        heading = f"  {'condition':<12}{'votes':>8}{'on gold':>9}{'right':>8}"
        typer.echo(heading + f"{'high confidence':>18}" * rated)
        for one in figures.conditions:
            right, high = _percent(one.accuracy), _percent(one.confidence[-1])
            typer.echo(
                f"  {one.name or 'all':<12}{one.votes:>8,}{one.graded:>9,}{right:>8}"
                + f"{high:>18}" * rated
            )
    if surplus := [line.pseudonym for line in figures.people if line.surplus]:
        typer.echo(f"  Surplus, as another finisher holds their slot: {some(surplus)}")
    if flagged := [line for line in figures.people if line.flags and not line.excluded]:
        names = some(f"{line.pseudonym} ({', '.join(line.flags)})" for line in flagged)
        typer.echo(f"  Worth a look: {names}")


def _show_models(figures: "Status") -> None:
    if figures.models:
        typer.echo(
            "\nModels, by condition: accuracy on gold, and mean probability of the top class"
        )
    for model in figures.models:
        cells = [
            f"{name or 'all'}: {_percent(model.accuracy[name])}, {model.confidence[name]:.2f}"
            for name in (condition.name for condition in figures.conditions)
            if name in model.accuracy
        ]
        typer.echo(f"  {model.name}  {'; '.join(cells)}")
    for trouble in figures.troubles:
        typer.echo(trouble, err=True)


def _counts(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in numbers.items() if number)


def _percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.1%}"
