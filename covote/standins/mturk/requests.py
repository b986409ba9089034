"""The limits that MTurk sets on a request. botocore checks neither maximums nor patterns."""

from typing import Annotated, Literal, Self
from xml.etree import ElementTree

from pydantic import AfterValidator, BaseModel, Field, model_validator

from covote.study.settings.recruit import is_loopback

SCHEMAS = "{http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
EXTERNAL = f"{SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}"
FORM = f"{SCHEMAS}/2005-10-01/QuestionForm.xsd}}"


def external_url(question: str) -> str:
    """Empty for a form that MTurk shows itself."""
    try:
        root = ElementTree.fromstring(question)
    except ElementTree.ParseError as error:
        raise ValueError(f"XMLParseError: {error}") from None
    if root.tag == f"{FORM}QuestionForm":
        return ""
    tags = [f"{EXTERNAL}{tag}" for tag in ("ExternalQuestion", "ExternalURL", "FrameHeight")]
    if [element.tag for element in root.iter()] != tags:
        raise ValueError("XMLParseError: not an ExternalQuestion")
    if not (url := root[0].text or "").startswith("https:") and not is_loopback(url):
        raise ValueError("ExternalURL must use HTTPS")
    return url


Dollars = Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]{0,2})?$")]
Id = Annotated[str, Field(pattern=r"^[A-Z0-9]{1,64}$")]
Worker = Annotated[str, Field(pattern=r"^A[A-Z0-9]{0,63}$")]
Token = Annotated[str, Field(min_length=1, max_length=64)]
Seconds = Annotated[int, Field(ge=30, le=31_536_000)]


class Paging(BaseModel):
    MaxResults: int = Field(default=10, ge=1, le=100)
    NextToken: int = 0


class Requirement(BaseModel):
    QualificationTypeId: Id
    Comparator: Literal["Exists", "DoesNotExist", "GreaterThanOrEqualTo", "In"]
    IntegerValues: list[int] = Field(default=[], max_length=15)
    LocaleValues: list[dict[str, str]] = Field(default=[], max_length=30)
    ActionsGuarded: Literal["Accept", "PreviewAndAccept", "DiscoverPreviewAndAccept"] = "Accept"

    @model_validator(mode="after")
    def _values_suit_comparator(self) -> Self:
        if ("Exist" in self.Comparator) == bool(self.IntegerValues or self.LocaleValues):
            raise ValueError("the values do not suit the comparator")
        return self


class NewHit(BaseModel):
    Title: str = Field(min_length=1, max_length=128)
    Description: str = Field(min_length=1, max_length=2_000)
    Keywords: str = Field(default="", max_length=1_000)
    Reward: Dollars
    Question: Annotated[str, Field(max_length=65_535), AfterValidator(external_url)]
    MaxAssignments: int = Field(default=1, ge=1)
    LifetimeInSeconds: Seconds
    AssignmentDurationInSeconds: Seconds
    AutoApprovalDelayInSeconds: int = Field(default=2_592_000, ge=0, le=2_592_000)
    RequesterAnnotation: str = Field(default="", max_length=255)
    QualificationRequirements: list[Requirement] = Field(default=[], max_length=10)
    UniqueRequestToken: Token | None = None


class Extension(BaseModel):
    HITId: Id
    NumberOfAdditionalAssignments: int = Field(ge=1)
    UniqueRequestToken: Token | None = None


class AssignmentRejection(BaseModel):
    AssignmentId: Id
    RequesterFeedback: str = Field(min_length=1, max_length=1_024)


class Bonus(BaseModel):
    WorkerId: Worker
    AssignmentId: Id
    BonusAmount: Dollars
    Reason: str = Field(min_length=1)
    UniqueRequestToken: Token | None = None


class Grant(BaseModel):
    QualificationTypeId: Id
    WorkerId: Worker
    IntegerValue: int
    SendNotification: bool = True


class Notice(BaseModel):
    Subject: str = Field(max_length=200)
    MessageText: str = Field(max_length=4_096)
    WorkerIds: list[Worker] = Field(max_length=100)
