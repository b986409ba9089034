"""The parts of Prolific's replies that we rely on. Sums are cents."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

# These go into paths and into the CSV of a bonus.
RemoteId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class RemoteStudy(BaseModel):
    id: RemoteId
    status: str
    total_available_places: int


class Listed(BaseModel):
    """Its `reward` has been seen in hundredths of a cent, and is left out on purpose."""

    id: RemoteId
    participant_id: str
    status: str
    completed_at: AwareDatetime | None = None
    return_requested: str | bool | None = None


class Detail(BaseModel):
    status: str
    bonus_payments: list[int] | None = None


class Balance(BaseModel):
    available_balance: int
    currency_code: str


class Cost(BaseModel):
    total_cost: float


class BonusBatch(BaseModel):
    id: RemoteId
    amount: float
