"""`covote filter`: a classifier proposes labels, and a lay crowd filters them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.filter_simulate import simulate
from covote.cli.inputs import OutFolder, TestRuns
from covote.cli.networks import BackboneName, Device, require_torch
from covote.cli.options import Seed, StudyFolder, Yes
from covote.core.errors import InputError, counted
from covote.core.money import money
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.filtering.record import Record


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
    ] = Method.PAPER,
    model: BackboneName = "resnet18",
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Leave out the comprehension check.")
    ] = False,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Questions a participant. [default: 50, or the pool's size]"
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make a filtering study from a few labelled pictures and a pool.

    \b
    Example:
      covote filter init birds --images labelled --unlabelled pool
    """
    require_torch()
    from covote.filtering.create import FilteringRecipe, create_study

    recipe = FilteringRecipe(images, unlabelled, method.value, model, not no_check, trials, seed)
    gathered = create_study(study, recipe)
    known = int((gathered.labels >= 0).sum())
    typer.echo(
        f"Wrote the study {study}: {len(gathered.classes)} classes, "
        f"{counted(known, 'expert label')} and a pool of {len(gathered.images) - known:,}."
    )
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
    require_torch()
    from covote.filtering.planning import Ended
    from covote.filtering.record import Record
    from covote.study.folder import open_study

    with open_study(study) as opened, opened.database.exclusive_lock("filtering"):
        record = Record.read(opened, test_runs)
        stands = record.round_status
        if waiting := stands.places - stands.filled:
            typer.echo(f"Round {stands.rounds} is open: {waiting:,} more must finish.")
            _say_how_to_fill(record, waiting, stands.places)
            return
        try:
            new = _open_next(record, yes, device)
            _say_how_to_fill(record, new, stands.places + new)
        except Ended as reason:
            typer.echo(f"{reason} No round was opened.")
            typer.echo(
                f"Next: `covote filter results {quoted(study)}{_flag(record)} --out results` "
                "gives labels."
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
    require_torch()
    from covote.core.files import output_folder
    from covote.filtering.record import Record
    from covote.filtering.results import CLASSIFIER, SOURCES, write_results
    from covote.ml.backbone import Backbone
    from covote.study.folder import open_study

    with open_study(study) as opened, output_folder(out) as draft:
        record = Record.read(opened, test_runs)
        backbone = Backbone(opened.settings.filter.model, device)
        last = write_results(record, backbone, draft).iloc[-1]
    if record.simulated:
        typer.echo("SIMULATED DATA. The answers come from simulated participants.")
    if record.answers.empty:
        hint = "" if test_runs else " Add --test-runs to use a rehearsal's."
        typer.echo(f"There are no counted answers, so the model had the experts' alone.{hint}")
    sources = ", ".join(f"{int(last[source]):,} {source}" for source in SOURCES)
    typer.echo(f"Wrote labels.csv ({sources}), rounds.csv, report.html and {CLASSIFIER}/ in {out}.")
    typer.echo(
        f"Next: open {out / 'report.html'} in a browser. "
        f"`covote score DIR --model {quoted(out / CLASSIFIER)}` scores other pictures."
    )


filter.command()(simulate)


def _open_next(record: "Record", yes: bool, device: str) -> int:
    """Return how many must finish it."""
    from covote.filtering.opening import open_round
    from covote.filtering.planning import affordable_lists, plan_round, refuse_if_ended
    from covote.filtering.training import train
    from covote.ml.backbone import Backbone
    from covote.study.files.rounds import ROUNDS, round_name
    from covote.study.settings.recruit import LIST_FEES

    study, number = record.study, record.round_status.rounds + 1
    settings, pay = study.settings.filter, study.settings.pay
    fee = round(pay.most * LIST_FEES[study.settings.recruit.service or "links"] / 100)
    refuse_if_ended(record)
    affordable = affordable_lists(record, pay.most + fee)
    backbone = Backbone(settings.model, device)
    if settings.explanation != "none" and not backbone.has_maps:
        raise InputError(
            f'{backbone.name} gives no explanations. In study.toml, set explanation = "none", or '
            'choose a model such as "resnet18".'
        )
    # `evidence` proposes from several heads at once, so only its final classifier is fine-tuned.
    epochs = settings.fine_tune_epochs if settings.method == "paper" else 0
    with train(record, backbone, epochs) as trained:
        trial_lists = plan_round(record, trained, affordable)
        questions = [question for trial_list in trial_lists for question in trial_list]
        hidden = sum(record.labels[question.picture] >= 0 for question in questions)
        places = len(trial_lists) * study.settings.design.votes_per_item
        kind = "Test round" if record.test_run else "Round"
        typer.echo(
            f"{kind} {number} of at most {settings.rounds}: "
            f"{counted(len(questions), 'question')}, {hidden:,} of them hidden, for "
            f"{counted(places, 'participant')}."
        )
        each, cost, total = (
            money(count * (pay.most + fee), pay.currency)
            for count in (1, places, places + record.round_status.places)
        )
        fees = "with list-price fees" if study.settings.recruit.service else "before any fees"
        verb = "With real participants it would cost" if record.test_run else "It costs"
        typer.echo(f"  {verb} up to {cost} {fees}, at {each} each; all rounds so far, {total}.")
        if not (yes or record.test_run):
            typer.confirm("Go ahead?", abort=True)
        open_round(record, trained, trial_lists)
    typer.echo(
        f"Wrote its questions in {study.stimuli / ROUNDS / round_name(number, record.test_run)}."
    )
    return places


def _say_how_to_fill(record: "Record", waiting: int, places: int) -> None:
    study, folder = record.study, record.study.folder
    if record.test_run:
        step = f"`covote rehearse {quoted(folder)} --participants {waiting}`"
    elif study.launch():
        step = f"`covote recruit extend {quoted(folder)} --places {places}`"
    else:
        step = f"`covote serve {quoted(folder)}` and `covote recruit launch {quoted(folder)}`"
    typer.echo(f"Next: {step}, then `covote filter round {quoted(folder)}{_flag(record)}` again.")


def _flag(record: "Record") -> str:
    return " --test-runs" if record.test_run else ""
