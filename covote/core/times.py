"""Times as people read them."""

import math
from datetime import UTC, datetime

from covote.core.errors import counted


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def iso(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def duration(minutes: float) -> str:
    return counted(math.ceil(minutes), "minute") if minutes < 120 else f"{minutes / 60:,.0f} hours"
