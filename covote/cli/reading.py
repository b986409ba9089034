"""The flags that say how to read votes, scores and gold, for every command that reads them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from covote.aggregation.reading import ReadingOptions


def _column(role: str, holding: str) -> Any:
    return typer.Option(f"--{role}-column", metavar="NAME", help=f"The column of {holding}.")


def _words(flag: str, metavar: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{meaning} Repeatable.")


def _options(
    item_column: Annotated[str | None, _column("item", "the items' ids")] = None,
    worker_column: Annotated[str | None, _column("worker", "the workers' ids")] = None,
    label_column: Annotated[str | None, _column("label", "the votes, or several with a *")] = None,
    confidence_column: Annotated[str | None, _column("confidence", "confidence ratings")] = None,
    condition_column: Annotated[str | None, _column("condition", "the items' conditions")] = None,
    gold_column: Annotated[str | None, _column("gold", "true labels in the gold file")] = None,
    wide: Annotated[
        bool, typer.Option("--wide", help="The votes have a column for each worker.")
    ] = False,
    row_per_worker: Annotated[
        bool, typer.Option("--row-per-worker", help="The votes have a column for each item.")
    ] = False,
    where: Annotated[
        list[str] | None, _words("--where", "COLUMN=VALUE", "Read only such rows; != drops them.")
    ] = None,
    abstain: Annotated[
        list[str] | None, _words("--abstain", "WORD", "A label that is no answer.")
    ] = None,
    classes: Annotated[
        list[str] | None, _words("--class", "NAME", "A class, where that is in doubt.")
    ] = None,
    logits: Annotated[bool, typer.Option("--logits", help="The scores are logits.")] = False,
    rescale: Annotated[
        bool, typer.Option("--rescale", help="Divide scores by their row's sum, however large.")
    ] = False,
) -> "ReadingOptions":
    from covote.aggregation.reading import ReadingOptions

    if wide and row_per_worker:
        raise typer.BadParameter("give --wide or --row-per-worker, not both.")
    if logits and rescale:
        raise typer.BadParameter("give --logits or --rescale, not both.")
    columns = {
        "item": item_column,
        "worker": worker_column,
        "label": label_column,
        "confidence": confidence_column,
        "condition": condition_column,
        "truth": gold_column,
    }
    return ReadingOptions(
        columns={role: name for role, name in columns.items() if name},
        layout="wide" if wide else "row-per-worker" if row_per_worker else None,
        where=where or (),
        abstentions=abstain or (),
        classes=classes or (),
        scale="logits" if logits else "weights" if rescale else "auto",
    )


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the flags in place of the command's parameter `reading`, which gets their values."""
    flags = inspect.signature(_options).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "reading"]

    @wraps(command)
    def run(*arguments: Any, **values: Any) -> None:
        reading = _options(**{name: values.pop(name) for name in flags if name in values})
        command(*arguments, reading=reading, **values)

    # Typer finds a command's options in its signature and its annotations.
    parameters = [*own, *(flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
