"""Progress bars on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Yield the steps under a bar. A log file gets one line instead of a bar."""
    console = Console(stderr=True)
    if not console.is_terminal:
        console.print(f"{description}...", markup=False, highlight=False)
        return steps
    return track(steps, description, total=total, console=console, transient=True)
