"""`covote score`: a network's probabilities for a study's stimuli."""

from importlib.util import find_spec
from typing import Annotated

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import InputError, counted


def score(
    study: StudyFolder,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="A timm network pretrained on ImageNet.")
    ] = "resnet18",
) -> None:
    """Score the pictures that people see with a pretrained network.

    \b
    Example:
      covote score my-study --model resnet18
    """
    import pandas as pd

    from covote.core.tables import write_table
    from covote.study.design import settle_design, stored_items
    from covote.study.folder import open_study

    with open_study(study) as opened:
        settle_design(opened)
        with opened.database.read() as connection:
            items = stored_items(connection)
    if not (find_spec("torch") and find_spec("timm")):
        raise InputError('This needs torch. In Covote\'s folder, run: pip install ".[ml]"')

    from covote.ml.scoring import score_pictures

    classes = opened.settings.design.classes
    pictures = [opened.stimuli / file for file in items["file"]]
    scores = pd.DataFrame(score_pictures(model, pictures, classes), columns=classes)
    scores.insert(0, "item", items["name"].to_numpy())
    write_table(scores, opened.scores / f"{model}.csv")
    typer.echo(f"Wrote {opened.scores / f'{model}.csv'}: {counted(len(scores), 'item')}.")
    typer.echo(f"Next: `covote aggregate {study} --out results` combines them with the votes.")
