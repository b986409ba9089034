import time
from contextlib import ExitStack

import pytest
from cachetools import cached

from covote.recruiting import failures
from covote.study.database import sqlite
from covote.study.files import manifest
from covote.study.folder import open_study
from tests.recruiting.market import STAND_INS, Market, prepare
from tests.studies import set_options


@pytest.fixture(autouse=True)
def _no_real_service(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.delenv("PROLIFIC_TOKEN", raising=False)
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
def stand_in(folder, clock):
    """Starts a recruiter's stand-in, and sets the study up for it."""
    with ExitStack() as stack:

        def start(name, clock=clock, **pay):
            service = STAND_INS[name](clock=clock) if name in STAND_INS else None
            prepare(folder, name, service and stack.enter_context(service.running()), **pay)
            return service

        yield start


@pytest.fixture
def market(stand_in, folder, opened, clock):
    def build(name, **pay):
        service = stand_in(name, **pay)
        if name == "links":
            set_options(folder, "recruit.links", single_use=True)
        return Market(opened(), service, clock)

    return build


@pytest.fixture
def afresh(folder, monkeypatch):
    """Yields the study again and again as it stands now, with its stand-in's books emptied."""
    # No crash here is a power cut, so nothing needs to wait for the disk.
    monkeypatch.setattr(
        sqlite, "_configure", lambda _, file, __: file.execute("PRAGMA synchronous = 0")
    )
    # Nor need the same gold be parsed at each look at the books.
    by_content = cached({}, key=lambda path, _: path.read_bytes())
    monkeypatch.setattr(manifest, "read_gold", by_content(manifest.read_gold))

    def studies(times, service):
        fresh = {name: (folder / name).read_bytes() for name in ("study.db", "study.toml")}
        for _ in range(times):
            for name, content in fresh.items():
                (folder / name).write_bytes(content)
            if service:
                service.books = type(service.books)()
            with open_study(folder) as study:
                yield study

    return studies


@pytest.fixture
def ready(stand_in, folder, served, monkeypatch):
    """A study that a stand-in could launch. Its server takes any free port."""

    def start(name="prolific", **pay):
        service = stand_in(name, clock=time.time, **pay)
        server = served()
        monkeypatch.setattr("covote.study.settings.recruit.STAND_IN_PUBLIC_URL", server.url)
        return service

    return start
