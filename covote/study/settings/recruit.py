"""The settings of where participants come from. Keys and tokens have no place here."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from covote.study.settings.section import Section, Wording

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# In percent, so that planning needs no account. Prolific's is the academic rate.
LIST_FEES = {"prolific": 33.3, "mturk": 20.0, "links": 0.0}
SERVICE_NAMES = {"prolific": "Prolific", "mturk": "Amazon Mechanical Turk"}
USUAL_SERVICE = "prolific"
CHOOSE_A_SERVICE = 'set service = "prolific" or "links"'
CLOSURES = {"mturk": "MTurk closed on 2026-09-30"}
# The parameters in which an open link looks for a worker's id.
USUAL_PARAMETERS = ("worker", "workerId", "PROLIFIC_PID", "participantId")
# How MTurk, and sites built on it, show the page to someone who has not taken a place.
PREVIEW_QUERY = ("assignmentId", "ASSIGNMENT_ID_NOT_AVAILABLE")
STAND_IN_ENDPOINT = "http://127.0.0.1:8900"
STAND_IN_PUBLIC_URL = "http://127.0.0.1:8000"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is not a web address. Give one like https://lab.example.org.")
    if not url.isprintable() or " " in url or parts.username is not None:
        raise ValueError("an address may hold no space, user name or password.")
    return url


def _base_address(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError(f"{url!r} has a ? or #. Give the address without that part.")
    return _web_address(url).rstrip("/")


BaseAddress = Annotated[str, AfterValidator(_base_address)]
RemoteId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
WebAddress = Annotated[str, AfterValidator(_web_address)]
FixedCode = Annotated[str, Field(pattern=r"^[!-~]{1,64}$")]
LinkReward = Literal["by-hand", "site", "credit"]
Origin = Annotated[str, Field(pattern=r"^https?://(\*\.)?[A-Za-z0-9.-]+(:[0-9]+)?$")]


class ProlificSettings(Section):
    workspace: RemoteId | None = None
    project: RemoteId | None = None
    block_studies: list[RemoteId] = []
    devices: list[Literal["desktop", "tablet", "mobile"]] = Field(
        default=["desktop", "tablet"], min_length=1
    )
    languages: list[Wording] | None = None
    countries: list[Wording] = []
    filter_set: RemoteId | None = None

    @property
    def fluent_in(self) -> list[str]:
        """The pages are in English by default. A filter set chooses the language itself."""
        if self.languages is None:
            return [] if self.filter_set else ["English"]
        return self.languages


class MTurkSettings(Section):
    sandbox: bool = True
    approval_rate: int = Field(default=95, ge=0, le=100)
    countries: list[Annotated[str, Field(pattern=r"^[A-Z]{2}$")]] = Field(default=[], max_length=30)


class LinkSettings(Section):
    single_use: bool = False
    id_parameter: Annotated[str, Field(pattern=r"^[A-Za-z][\w-]{0,39}$")] | None = None
    return_url: WebAddress | None = None
    completion_code: FixedCode | None = None
    screened_out_url: WebAddress | None = None
    screened_out_code: FixedCode | None = None
    reward: LinkReward | None = None

    @property
    def rewarded(self) -> LinkReward:
        """By the researcher, or by the site that sent them, in money or in credit."""
        if self.reward:
            return self.reward
        host = f".{urlsplit(self.return_url or '').hostname}"
        if host.endswith(".sona-systems.com"):
            return "credit"
        connect = host.endswith(".cloudresearch.com") or self.id_parameter == "participantId"
        return "site" if connect or self.completion_code else "by-hand"


class Recruit(Section):
    service: Literal["prolific", "mturk", "links"] | None = None
    public_url: BaseAddress | None = None
    description: str = Field(
        default="Look at pictures, say what each one shows, and say how sure you are.",
        min_length=1,
        max_length=2_000,
    )
    stand_in: bool = False
    endpoint: BaseAddress | None = None
    framed_by: list[Origin] = []
    prolific: ProlificSettings = ProlificSettings()
    mturk: MTurkSettings = MTurkSettings()
    links: LinkSettings = LinkSettings()

    @model_validator(mode="after")
    def _keep_pretend_and_real_apart(self) -> Self:
        for name, url in (("public_url", self.public_url), ("endpoint", self.endpoint)):
            if url and self.stand_in and not is_loopback(url):
                raise ValueError(f"a stand-in stays on this machine, but {name} is {url}.")
            if url and not self.stand_in and (is_loopback(url) or not url.startswith("https:")):
                raise ValueError(
                    f"{name} must be a public https address, not {url}. "
                    "To try things on this machine with pretend money, set stand_in = true."
                )
        return self

    def for_readers_of(self, language: str) -> Self:
        """Unless the researcher has said who may take part."""
        if self.prolific.languages is not None or self.prolific.filter_set:
            return self
        prolific = self.prolific.model_copy(update={"languages": [language]})
        return self.model_copy(update={"prolific": prolific})

    @property
    def address(self) -> str | None:
        """Where participants find the study."""
        return self.public_url or (STAND_IN_PUBLIC_URL if self.stand_in else None)

    @property
    def service_address(self) -> str | None:
        """Where the service's API is, if not in its usual place."""
        return self.endpoint or (STAND_IN_ENDPOINT if self.stand_in else None)

    @property
    def pretend(self) -> bool:
        return self.stand_in or (self.service == "mturk" and self.mturk.sandbox)

    @property
    def service_pays(self) -> bool:
        """Otherwise the researcher pays, from a sheet."""
        return self.service not in (None, "links")

    @property
    def site_rewards(self) -> bool:
        """Whether people come by link from a site that pays or credits them itself."""
        return not self.service_pays and self.links.rewarded != "by-hand"

    @property
    def has_drafts(self) -> bool:
        return self.service == "prolific"

    @property
    def pays_for_screening(self) -> bool:
        """Whether the service expects some pay for those who fail the check."""
        return self.service == "prolific"

    @property
    def closure(self) -> str:
        """A notice, if the service no longer exists."""
        if closed := CLOSURES.get(self.service or ""):
            return (
                f"{closed}, and only its stand-in still answers. "
                f"For real participants, {CHOOSE_A_SERVICE}."
            )
        return ""

    @property
    def venue(self) -> str:
        """Ids and money of one venue mean nothing in another."""
        mode = " stand-in" if self.stand_in else " sandbox" if self.pretend else ""
        return f"{self.service}{mode}"
