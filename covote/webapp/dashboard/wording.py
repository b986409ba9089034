"""What the dashboard's templates use to write figures and addresses."""

import math
from functools import partial
from typing import Any

from flask import request, url_for
from markupsafe import Markup

from covote.core.errors import counted
from covote.core.money import money
from covote.core.times import moment
from covote.operations import pay_wording
from covote.study.folder import Study
from covote.study.tasks import task_of

BLANK = "–"


def shows_test_runs() -> bool:
    return request.args.get("runs") == "test"


def link(endpoint: str, **values: Any) -> str:
    """An address that keeps to the runs on show."""
    return url_for(endpoint, **{"runs": "test" if shows_test_runs() else None, **values})


def prose(message: str) -> Markup:
    """A message as the commands print it, with what it puts in backticks set as code."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in parts)


def helpers(study: Study) -> dict[str, object]:
    settings = study.settings
    return {
        "settings": settings,
        "task": task_of(study),
        "pay_wording": pay_wording,
        "test_runs": shows_test_runs(),
        "link": link,
        "money": partial(money, currency=settings.pay.currency),
        "moment": moment,
        "counted": counted,
        "number": "{:,}".format,
        "decimal": lambda value, places=1: BLANK if math.isnan(value) else f"{value:,.{places}f}",
        "percent": lambda share: BLANK if math.isnan(share) else f"{share:.1%}",
        "nan": math.nan,
    }
