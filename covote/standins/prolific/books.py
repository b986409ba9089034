"""What the Prolific stand-in accepts and keeps."""

import secrets
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from covote.standins.service import Books


class Action(BaseModel):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""


class Code(BaseModel):
    code: str
    code_type: Literal["COMPLETED", "NO_CONSENT", "FAILED_ATTENTION_CHECK", "OTHER"]
    actions: list[Action]


class AudienceFilter(BaseModel):
    filter_id: Literal["previous_studies_blocklist"]
    selected_values: list[str]


class Draft(BaseModel):
    name: str = Field(min_length=1)
    internal_name: str | None = None
    description: str = Field(min_length=1)
    external_study_url: str = Field(pattern=r"^https?://")
    prolific_id_option: Literal["url_parameters", "question", "not_required"]
    reward: int = Field(ge=1, strict=True)
    total_available_places: int = Field(ge=1)
    estimated_completion_time: int = Field(ge=1)
    completion_codes: list[Code] = Field(min_length=1)
    filters: list[AudienceFilter] = []

    @model_validator(mode="after")
    def _codes_differ(self) -> Self:
        if len({one.code for one in self.completion_codes}) < len(self.completion_codes):
            raise ValueError("completion codes must be unique")
        return self


class PostedStudy(Draft):
    id: str
    made_at: float
    status: str = "UNPUBLISHED"


class SubmissionRejection(BaseModel):
    message: str = Field(min_length=100)
    rejection_category: str


class StudySubmission(BaseModel):
    id: str
    study: str
    worker: str
    status: str = "ACTIVE"
    code: str | None = None
    completed_at: float = 0
    return_requested_at: float = 0


class ProlificBooks(Books):
    studies: dict[str, PostedStudy] = {}
    submissions: dict[str, StudySubmission] = {}
    batches: dict[str, list[tuple[str, int]]] = {}


def new_id() -> str:
    return secrets.token_hex(12)


def fee(cents: int) -> int:
    """The academic rate, a third."""
    return (cents + 1) // 3
