"""`covote filter`: a classifier proposes labels, and a lay crowd filters them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.filter_simulate import simulate
from covote.cli.inputs import OutFolder, TestRuns
from covote.cli.networks import BackboneName, Device
from covote.cli.options import AllowBlank, Crop, Seed, StudyFolder, Yes
from covote.core.errors import counted
from covote.core.money import money
from covote.core.shell import quoted
from covote.ml.defaults import BACKBONE

if TYPE_CHECKING:
    from covote.operations.filtering import PendingRound
    from covote.study.files.rounds import RoundStatus
    from covote.study.folder import Study


class Method(StrEnum):
    PAPER = "paper"
    EVIDENCE = "evidence"


filter = typer.Typer(
    help="Get expert labels from a lay crowd that agrees or disagrees with a classifier.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@filter.command()
def init(
    study: StudyFolder,
    images: Annotated[
        Path, typer.Option(metavar="DIR", help="A few expert-labelled pictures, a folder a class.")
    ],
    unlabelled: Annotated[Path, typer.Option(metavar="DIR", help="Pictures that need labels.")],
    method: Annotated[
        Method, typer.Option(help="Train on what is agreed to, or weigh every answer.")
    ] = Method.EVIDENCE,
    model: BackboneName = BACKBONE,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Leave out the comprehension check.")
    ] = False,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Questions a participant. [default: 50, or the pool's size]"
        ),
    ] = None,
    crop: Crop = False,
    allow_blank: AllowBlank = False,
    seed: Seed = 0,
) -> None:
    """Make a filtering study from a few labelled pictures and a pool.

    \b
    Example:
      covote filter init birds --images labelled --unlabelled pool
    """
    from covote.operations.networks import require_torch

    require_torch()
    from covote.filtering.create import FilteringRecipe
    from covote.operations.filtering import make_filtering_study

    recipe = FilteringRecipe(
        images, unlabelled, method.value, model, not no_check, trials, seed, crop, allow_blank
    )
    made = make_filtering_study(study, recipe)
    typer.echo(
        f"Wrote the study {study}: {made.classes} classes, "
        f"{counted(made.expert_labels, 'expert label')} and a pool of {made.pool:,}."
    )
    for note in made.notes:
        typer.echo(note)
    typer.echo(
        f"Next: edit {study / 'consent.md'}, then `covote filter round {quoted(study)}` opens "
        "the first round. With --test-runs, it opens one to rehearse."
    )


@filter.command("round")
def next_round(
    study: StudyFolder, test_runs: TestRuns = False, yes: Yes = False, device: Device = "auto"
) -> None:
    """Train on the answers so far, show the next round's cost, and open it.

    While a round is open, this says what it still needs. It is safe to run again.

    \b
    Example:
      covote filter round birds
    """
    from covote.operations.networks import require_torch

    require_torch()
    from covote.filtering.planning import Ended
    from covote.operations.filtering import PendingRound, proposing_round, status_of_rounds
    from covote.study.folder import open_study

    flag = " --test-runs" * test_runs
    try:
        with open_study(study) as opened, proposing_round(opened, test_runs, device) as found:
            if isinstance(found, PendingRound):
                _show(opened, found, test_runs)
                if not (yes or test_runs):
                    typer.confirm("Go ahead?", abort=True)
                typer.echo(f"Wrote its questions in {found.carry_out()}.")
            else:
                typer.echo(found.unfinished)
            step = _how_to_fill(opened, test_runs, status_of_rounds(opened, test_runs))
        typer.echo(f"Next: {step}, then `covote filter round {quoted(study)}{flag}` again.")
    except Ended as reason:
        typer.echo(f"{reason} No round was opened.")
        typer.echo(
            f"Next: `covote filter results {quoted(study)}{flag} --out results` gives labels."
        )


@filter.command()
def results(
    study: StudyFolder, out: OutFolder, test_runs: TestRuns = False, device: Device = "auto"
) -> None:
    """Write the labels, the classifier and a report by round, from the answers so far.

    \b
    Example:
      covote filter results birds --out results
    """
    from covote.operations.networks import require_torch

    require_torch()
    from covote.filtering.results import CLASSIFIER
    from covote.operations.filtering import write_filtered
    from covote.study.folder import open_study

    with open_study(study) as opened:
        written = write_filtered(opened, out, test_runs, device)
    typer.echo("\n".join(written.findings))
    typer.echo(f"Wrote {', '.join(written.names)} in {out}.")
    typer.echo(
        f"Next: open {out / 'report.html'} in a browser. "
        f"`covote score DIR --model {quoted(out / CLASSIFIER)}` scores other pictures."
    )


filter.command()(simulate)


def _show(study: "Study", found: "PendingRound", test_run: bool) -> None:
    settings = study.settings
    typer.echo(
        f"{'Test round' if test_run else 'Round'} {found.number} of at most "
        f"{settings.filter.rounds}: {counted(found.questions, 'question')}, {found.hidden:,} of "
        f"them hidden, for {counted(found.places, 'participant')}."
    )
    each, cost, total = (
        money(cents, settings.pay.currency)
        for cents in (found.place_cost, found.cost, found.cost_of_all_rounds)
    )
    if found.fillers:
        typer.echo(
            f"  Fillers: {found.fillers:,}. They only make up a participant's "
            f"{counted(settings.design.trials, 'trial')}, and are paid like the rest."
        )
    fees = "with list-price fees" if settings.recruit.service else "before any fees"
    verb = "With real participants it would cost" if test_run else "It costs"
    typer.echo(f"  {verb} up to {cost} {fees}, at {each} each; all rounds so far, {total}.")


def _how_to_fill(study: "Study", test_run: bool, status: "RoundStatus") -> str:
    folder = quoted(study.folder)
    if test_run:
        return f"`covote rehearse {folder} --participants {sum(status.waiting.values())}`"
    if study.launch():
        return f"`covote recruit extend {folder} --places {status.places}`"
    return f"`covote serve {folder}` and `covote recruit launch {folder}`"
