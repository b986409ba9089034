"""What the Prolific stand-in accepts and keeps."""

import secrets
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from covote.standins.service import Books

HOURLY_MINIMUM = {"USD": 8_00, "GBP": 6_00}
BLOCKLIST = "previous_studies_blocklist"
# The account's first project is in a workspace without funds.
FIRST_PROJECT = "first-project"
# A few of each filter's choices. Every worker here has the first, and a desktop.
CHOICES = {
    "fluent-languages": {"19": "English", "24": "French", "28": "German", "67": "Spanish"},
    "current-country-of-residence": {"1": "United States", "0": "United Kingdom", "3": "Germany"},
}


class Action(BaseModel):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""


class Code(BaseModel):
    code: str
    code_type: Literal["COMPLETED", "NO_CONSENT", "FAILED_ATTENTION_CHECK", "OTHER"]
    actions: list[Action]


class AudienceFilter(BaseModel):
    filter_id: str
    selected_values: list[str] = []

    @model_validator(mode="after")
    def _is_offered(self) -> Self:
        choices = CHOICES.get(self.filter_id, {})
        if self.filter_id != BLOCKLIST and not {*self.selected_values} <= {*choices}:
            raise ValueError(f"{self.filter_id} has no such choice")
        return self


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
    device_compatibility: list[Literal["desktop", "tablet", "mobile"]] = []
    project: str = FIRST_PROJECT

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
    started_at: float = 0
    completed_at: float = 0
    approved_at: float = 0
    return_requested_at: float = 0


class ProlificBooks(Books):
    projects: dict[str, str] = {}  # their workspaces; any other has one project of its own
    filter_sets: dict[str, list[AudienceFilter]] = {}
    studies: dict[str, PostedStudy] = {}
    submissions: dict[str, StudySubmission] = {}
    batches: dict[str, list[tuple[str, int]]] = {}


def new_id() -> str:
    return secrets.token_hex(12)


def fee(cents: int) -> int:
    """The academic rate, a third."""
    return (cents + 1) // 3
