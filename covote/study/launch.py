"""What `recruit launch` fixed, kept in the database so that a running server obeys it."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from covote.core.errors import InputError
from covote.core.money import money
from covote.study.database import get_fact, set_fact
from covote.study.settings import Settings

# For so long after recruiting closes, those who have begun may finish, or withdraw with pay.
CLAIM_HOURS = 24

# Why recruiting was paused, where the researcher did not ask Covote for that.
PauseCause = Literal["service", "rise", "places"]


class Launch(BaseModel):
    venue: str
    simulated: bool
    currency: str
    reward: int  # what the service was told to pay on approval, in cents
    hourly_minimum: int
    places: int  # how many counted finishers are wanted so far
    state: Literal["open", "paused", "closed"] = "open"
    closed_at: float | None = None
    paused_for: PauseCause | None = None
    notice: str = ""  # that cause, in words
    raised_reward: int = 0  # what the service pays instead, since it was raised there
    audience: str = ""  # as it was sent to the service

    @property
    def by_service(self) -> bool:
        return not self.venue.startswith("links")

    def claims_have_ended(self, now: float) -> bool:
        return self.closed_at is not None and now >= self.closed_at + CLAIM_HOURS * 3600


def read_launch(connection: Connection) -> Launch | None:
    stored = get_fact(connection, "launch")
    return Launch.model_validate_json(stored) if stored else None


def write_launch(connection: Connection, launch: Launch) -> None:
    set_fact(connection, "launch", launch.model_dump_json())


def refuse_changed_terms(launch: Launch | None, settings: Settings) -> None:
    """Pay may rise after the launch, since the rest goes as a bonus. Little else may change."""
    if launch is None:
        return
    if launch.venue != settings.recruit.venue:
        was = f"through {launch.venue}"
    elif launch.currency != settings.pay.currency:
        was = f"in {launch.currency}"
    elif launch.by_service and settings.pay.finished < launch.reward:
        was = f"with a reward of {money(launch.reward, launch.currency)}"
    else:
        return
    raise InputError(
        f"This study was launched {was}, and study.toml now says otherwise. Undo that change, "
        "and make it in a new study from `covote copy`."
    )
