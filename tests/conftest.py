import gc
import os
import shutil
import signal
import ssl
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock

import pytest
from cachetools import LRUCache, cached
from flask import Flask
from hypothesis import settings
from jinja2 import FileSystemBytecodeCache
from playwright.sync_api import expect, sync_playwright

from covote.cli import main
from covote.core.tables import read_table
from covote.study.files import manifest
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.study.setup.create import Recipe, create_study
from covote.webapp.dashboard import passwords
from covote.webapp.server import Server
from tests.chromium import system_chromium
from tests.postgres import postgres_programs, running_postgres
from tests.studies import TRIALS, Clock, photos, set_options

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
expect.set_options(timeout=30_000)
# A shell starts a background job with Ctrl-C ignored, which our commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Without bytecode, each process that a test starts would compile Covote anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# With torch and PyMC loaded, Python's usual 700 spends a twentieth of the time on garbage.
gc.set_threshold(20_000)


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["COVOTE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@cached(LRUCache(32), key=lambda path, columns: (path.read_bytes(), *columns), lock=Lock())
def _parsed(path, columns):
    return read_table(path, columns)


def _read_listing(path, columns):
    """Hundreds of tests open copies of one study, whose tables need be parsed only once."""
    return _parsed(path, columns).copy() if path.is_file() else read_table(path, columns)


@pytest.fixture(scope="session", autouse=True)
def _spare_repeated_work(tmp_path_factory):
    """Loading certificates, compiling templates and hashing at full strength cost 0.1 s a time."""
    templates = FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))
    quick_hash = partial(passwords.generate_password_hash, method="scrypt:256:8:1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        patch.setattr(Flask, "jinja_options", {"bytecode_cache": templates})
        patch.setattr(passwords, "generate_password_hash", quick_hash)
        patch.setattr(manifest, "read_table", _read_listing)
        yield


@pytest.fixture
def covote(capsys, monkeypatch):
    """Run the command in this process, and check its exit code."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["covote", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        result = Run(stopped.value.code, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    root = tmp_path_factory.mktemp("template")
    images, practice = photos(root / "photos"), photos(root / "practice", seed=1)
    recipe = Recipe(
        images, practice=practice, noise=[20, 60], trials=TRIALS, votes_per_item=2, pay="6.00"
    )
    create_study(root / "study", recipe)
    return root / "study"


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """Saves a very small network, with ImageNet's outputs and random weights."""
    import torch  # here, so that the other tests do not wait for it

    from covote.ml.checkpoints import save_checkpoint
    from covote.ml.network import Network

    def save(**preprocessing):
        folder = tmp_path_factory.mktemp("models") / "tiny"
        torch.manual_seed(0)
        network = Network("test_resnet", pretrained=False)
        network.name = "tiny"
        network.preprocessing = network.preprocessing.model_copy(update=preprocessing)
        save_checkpoint(network, folder, [], 0)
        return folder

    return save


@pytest.fixture(scope="session")
def tiny(tiny_checkpoint):
    """It sees a sixth of its published number of pixels."""
    return tiny_checkpoint(side=64)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_engines") and "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", ["sqlite", "postgres"])


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs() and not os.getenv("COVOTE_TEST_POSTGRES"):
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as cluster:
        yield cluster


@pytest.fixture
def folder(_template, tmp_path, engine, request):
    """The folder of a fresh standard study."""
    folder = shutil.copytree(_template, tmp_path / "study")
    if engine == "postgres":
        set_options(folder, "server", database=request.getfixturevalue("postgres").new_database())
    return folder


@pytest.fixture
def opened(folder):
    """Opens the study, for a test that changes its folder first."""
    with ExitStack() as stack:
        yield lambda path=folder: stack.enter_context(open_study(path))


@pytest.fixture
def study(opened):
    return opened()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def participation(study, clock):
    return Participation(study, clock)


@pytest.fixture
def served(opened, folder):
    """Starts a real server for the study, as its folder then stands."""
    with ExitStack() as stack:

        def serve(path=folder, port=0):
            server = Server(opened(path), port=port)
            stack.enter_context(server.in_background())
            return server

        yield serve


@pytest.fixture
def server(served):
    return served()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=system_chromium())


@pytest.fixture
def new_page(browser, request):
    """Opens a page in a browser profile of its own, and fails the test on a script's error."""
    if "served" in request.fixturenames:
        request.getfixturevalue("served")  # so that no page outlives its server
    errors = []
    with ExitStack() as stack:

        def open_page(width=1366, height=768, **options):
            viewport = {"width": width, "height": height}
            context = stack.enter_context(browser.new_context(viewport=viewport, **options))
            context.on("weberror", lambda event: errors.append(event.error))
            return context.new_page()

        yield open_page
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()
