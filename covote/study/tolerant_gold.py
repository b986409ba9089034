"""Gold for work that must go on while `gold.csv` has a typo: watching a study, and exporting it."""

from covote.core.errors import InputError
from covote.study.database import StorageError
from covote.study.tasks.interface import Task


def gold_or_fault(task: Task, items: list[str]) -> tuple[dict[str, str], str]:
    """The gold and "", or no gold at all and the reason, which the caller must show."""
    try:
        return task.gold(items), ""
    except StorageError:
        raise
    except InputError as error:
        return {}, str(error)
