import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from covote.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@dataclass
class Run:
    code: int
    out: str
    err: str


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
