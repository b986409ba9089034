"""What the MTurk stand-in keeps."""

import secrets

from pydantic import BaseModel

from covote.standins.mturk import requests as asked
from covote.standins.service import Books


class Hit(BaseModel):
    id: str
    made_at: float
    expires_at: float
    url: str
    title: str
    annotation: str
    reward: int
    places: int
    auto_approval: int
    requirements: list[asked.Requirement]


class Assignment(BaseModel):
    id: str
    hit: str
    worker: str
    status: str = "Accepted"  # which the API never shows, nor "Returned"
    submitted_at: float = 0


class Qualification(BaseModel):
    name: str
    made_at: float
    holders: dict[str, int] = {}


class MTurkBooks(Books):
    hits: dict[str, Hit] = {}
    assignments: dict[str, Assignment] = {}
    qualifications: dict[str, Qualification] = {}
    tokens: dict[str, tuple[float, str]] = {}
    emails: list[tuple[str, str]] = []


def new_id() -> str:
    return secrets.token_hex(15).upper()
