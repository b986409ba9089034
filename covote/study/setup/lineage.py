"""The postings of the studies that this one was copied from, for a service's block-list."""

import json

from sqlalchemy import Connection, select

from covote.study.database import get_fact
from covote.study.database.schema import postings
from covote.study.launch import read_launch

LINEAGE = "earlier_postings"


def earlier_postings(connection: Connection) -> dict[str, list[str]]:
    """The service's ids, by venue."""
    return dict(json.loads(get_fact(connection, LINEAGE) or "{}"))


def lineage_of_copy(connection: Connection) -> str:
    lineage = earlier_postings(connection)
    if launch := read_launch(connection):
        made = select(postings.c.remote_id).where(postings.c.remote_id.is_not(None))
        lineage.setdefault(launch.venue, []).extend(connection.scalars(made))
    return json.dumps(lineage)
