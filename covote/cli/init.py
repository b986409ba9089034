"""`covote init`: a study from pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.options import AllowBlank, Crop, Seed, StudyFolder, names, noise_levels
from covote.core.errors import counted, some
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.study.allocation.balance import BalancePlan


def init(
    study: StudyFolder,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Pictures, in a folder for each class.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Pictures that need labels.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="The answers on offer, in order.")
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Colleagues who label the pictures, each by a link."),
    ] = None,
    gold: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Item and label, for some of the unlabelled pictures."),
    ] = None,
    stimuli: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="File, image, condition and label of ready-made ones."),
    ] = None,
    practice: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Pictures for the check, in a folder for each class."),
    ] = None,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Leave out the comprehension check.")
    ] = False,
    noise: Annotated[
        str | None,
        typer.Option(
            metavar="LEVELS", help="Phase noise in degrees, as in 80,95, on grey central squares."
        ),
    ] = None,
    crop: Crop = False,
    allow_blank: AllowBlank = False,
    per_class: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use this many pictures of each class.")
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", help="Pictures a participant. [default: 200, or all there are]"),
    ] = None,
    votes_per_item: Annotated[int, typer.Option(metavar="N", help="Counted votes an item.")] = 6,
    seed: Seed = 0,
) -> None:
    """Make a study from pictures.

    \b
    Examples:
      covote init my-study --images photos --noise 80,95,110,125
      covote init my-study --unlabelled photos --classes cat,dog --gold known.csv
      covote init my-study --unlabelled photos --classes oak,ash --team anna,ben
    """
    from covote.core.money import money
    from covote.operations.init import make_study
    from covote.study.setup.create import Recipe

    recipe = Recipe(
        images=images,
        unlabelled=unlabelled,
        stimuli=stimuli,
        classes=names(classes),
        team=names(team),
        gold=gold,
        practice=practice,
        check=not no_check,
        noise=[] if noise is None else noise_levels(noise),
        per_class=per_class,
        trials=trials,
        votes_per_item=votes_per_item,
        seed=seed,
        crop=crop,
        allow_blank=allow_blank,
    )
    made = make_study(study, recipe)
    plan = made.plan
    if recipe.team:
        size = f"{counted(plan.items, 'picture')} for {some(recipe.team)}"
        typer.echo("\n".join([f"Wrote the study {study}: {size}.", *made.notes]))
        typer.echo(f"Next: `covote label {quoted(study)}` serves it, and shows each one's link.")
        return
    each, total = (money(cents, made.currency) for cents in (made.pay_each, made.pay_in_all))
    typer.echo("\n".join([f"Wrote the study {study}.", *made.notes, describe(plan)]))
    typer.echo(
        f"Each takes about {counted(made.minutes, 'minute')} and earns {each}, so {total} "
        f"before fees. {study / 'study.toml'} sets that."
    )
    typer.echo(
        f"Next: edit {study / 'consent.md'}, then try the study with "
        f"`covote serve {quoted(study)}` or "
        f"`covote rehearse {quoted(study)} --participants {plan.finishers}`."
    )


def describe(plan: "BalancePlan") -> str:
    size = counted(plan.items, "item")
    if plan.levels > 1:
        size += f" ({counted(plan.images, 'image')} in {plan.levels} conditions)"
    groups = f" in each of {plan.groups} groups" if plan.groups > 1 else ""
    text = (
        f"{size}, {counted(plan.votes_per_item, 'vote')} each{groups}: it takes "
        f"{counted(plan.finishers, 'participant')} who finish {counted(plan.trials, 'trial')}."
    )
    if plan.surplus_votes:
        text += f" That leaves {counted(plan.surplus_votes, 'surplus vote')}, not counted."
    return text
