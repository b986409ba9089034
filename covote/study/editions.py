"""The stored design's edition, by which a running process sees that what it loaded is out of date.

`3.2` is the third design, after a team has twice added to it. A server follows such growth, and
must be restarted for a new design.
"""

from sqlalchemy import Connection

from covote.study.database import get_fact, set_fact


def design_number(connection: Connection) -> int:
    return int(get_fact(connection, "edition").partition(".")[0] or 0)


def note_new_design(connection: Connection) -> None:
    set_fact(connection, "edition", str(design_number(connection) + 1))


def note_growth(connection: Connection) -> None:
    design, _, growth = get_fact(connection, "edition").partition(".")
    set_fact(connection, "edition", f"{design}.{int(growth or 0) + 1}")
