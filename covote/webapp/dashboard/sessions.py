"""The sessions that have logged out. A signed cookie alone would stay valid until it expired."""

import json
import time

from sqlalchemy import Connection

from covote.study.database import get_fact, set_fact
from covote.study.folder import Study


def has_ended(study: Study, session_id: str, until: float) -> bool:
    with study.database.read() as connection:
        return until <= time.time() or session_id in _logged_out(connection)


def end_session(study: Study, session_id: str, until: float) -> None:
    with study.database.write() as connection:
        unexpired = {key: at for key, at in _logged_out(connection).items() if at > time.time()}
        set_fact(connection, "logged_out", json.dumps({**unexpired, session_id: until}))


def _logged_out(connection: Connection) -> dict[str, float]:
    """When each would have expired."""
    return dict(json.loads(get_fact(connection, "logged_out") or "{}"))
