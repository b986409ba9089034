"""Keeps a backup from spending. Its ledger lacks whatever the original has paid since."""

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.core.times import moment
from covote.study.database import get_fact, set_fact
from covote.study.folder import Study


def refuse_backup(study: Study) -> None:
    with study.database.read() as connection:
        made_at = get_fact(connection, "backup")
    if made_at:
        raise InputError(
            f"{study.folder} is a backup from {moment(float(made_at))}, and does not know what the "
            "original has paid since. Use the original. If this folder has replaced it for good, "
            f"say so once with `covote pay {quoted(study.folder)} --restored`."
        )


def mark_restored(study: Study) -> bool:
    """Return whether it was a backup."""
    with study.database.write() as connection:
        was_backup = bool(get_fact(connection, "backup"))
        set_fact(connection, "backup", "")
    return was_backup
