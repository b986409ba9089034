"""The parts of Prolific's replies that we rely on. Sums are cents, in floating point."""

from typing import Annotated, Any, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from covote.recruiting.failures import UnconfirmedError

Shape = TypeVar("Shape", bound=BaseModel)

# These go into paths and into the CSV of a bonus.
REMOTE_ID = r"^[A-Za-z0-9_-]{1,64}$"
RemoteId = Annotated[str, Field(pattern=REMOTE_ID)]


class Page(BaseModel):
    results: list[Any]


class RemoteStudy(BaseModel):
    id: RemoteId
    status: str
    total_available_places: int
    reward: float


class Project(BaseModel):
    id: RemoteId


class Choices(BaseModel):
    choices: dict[str, str]


class FilterSet(BaseModel):
    filters: list[dict[str, Any]]


class Listed(BaseModel):
    """Its `reward` has been seen in hundredths of a cent, and is left out on purpose."""

    id: RemoteId
    participant_id: str
    status: str
    completed_at: AwareDatetime | None = None
    return_requested: AwareDatetime | None = None


class Sender(BaseModel):
    participant: str | None = None
    study_id: str
    parent_study_id: str | None = None  # of a study with quotas


class Detail(BaseModel):
    status: str
    bonus_payments: list[float] | None = None


class Balance(BaseModel):
    available_balance: float
    currency_code: str


class Cost(BaseModel):
    total_cost: float


class BonusBatch(BaseModel):
    id: RemoteId
    total_amount: float
    amount: float | None = None


def read(shape: type[Shape], reply: Any) -> Shape:
    try:
        return shape.model_validate(reply)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "body"
        raise UnconfirmedError(f"Prolific's reply has an unexpected {place}.") from None
