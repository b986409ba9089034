"""Keeps a backup or a copy from spending. Its ledger lacks whatever the original has paid since."""

from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import select

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.core.times import moment
from covote.study.database import get_fact, set_fact
from covote.study.database.home import entries_at, other_home, set_home
from covote.study.database.schema import ledger
from covote.study.folder import Study


def refuse_backup(study: Study) -> None:
    """A folder that was copied by hand is one, once its original's ledger has moved on."""
    with study.database.read() as connection:
        if made_at := get_fact(connection, "backup"):
            what = f"a backup from {moment(float(made_at))}"
        elif (home := other_home(connection, study.folder)) and (
            (entries_at(connection, home) or set())
            - set(map(tuple, connection.execute(select(ledger.c.id, ledger.c.at))))
        ):
            what = f"a backup of {_path(home)}"
        else:
            return
    raise InputError(
        f"{study.folder} is {what}, and does not know what the original has paid since. "
        f"Use the original. {_how_to_restore(study)}"
    )


def copy_notices(study: Study) -> list[str]:
    """For a copy whose original is out of reach, or has paid nobody since."""
    with study.database.read() as connection:
        if not (home := other_home(connection, study.folder)):
            return []
    return [
        f"This study was moved or copied from {_path(home)}. Pay from one folder only, since "
        f"neither knows what the other has paid. {_how_to_restore(study)}"
    ]


def mark_restored(study: Study) -> bool:
    """Return whether it was a backup or a copy."""
    with study.database.write() as connection:
        was_backup = bool(get_fact(connection, "backup") or other_home(connection, study.folder))
        set_fact(connection, "backup", "")
        set_home(connection, study.folder)
    return was_backup


def _how_to_restore(study: Study) -> str:
    return (
        "If this folder has replaced it for good, say so once with "
        f"`covote pay {quoted(study.folder)} --restored`."
    )


def _path(home: str) -> str:
    return url2pathname(urlsplit(home).path)
