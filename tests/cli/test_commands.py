import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest


def test_the_demo_goes_from_pictures_to_a_report(covote, tmp_path):
    run = covote("demo", tmp_path / "demo", "--no-serve")
    assert "SIMULATED" in run.out
    results = tmp_path / "demo" / "results"
    assert "simulated" in (results / "report.html").read_text(encoding="utf-8").lower()
    labels = pd.read_csv(results / "labels.csv").set_index("item")["label"]
    gold = pd.read_csv(tmp_path / "demo" / "gold.csv").set_index("item")["label"]
    assert set(labels.index) == set(gold.index)
    assert "already in" in covote("demo", tmp_path / "demo", "--no-serve").out


def test_the_version_is_the_packages(covote):
    assert covote("--version").out == f"covote {version('covote')}\n"


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("covote.cli", {"torch", "pymc", "pandas", "numpy", "sqlalchemy", "flask", "boto3"}),
        ("covote.webapp.server", {"torch", "pymc", "numba", "matplotlib", "boto3"}),
    ],
)
def test_help_and_the_request_path_load_nothing_heavy(module, heavy):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not heavy & set(loaded)


@pytest.mark.parametrize(
    "command",
    [["serve"], ["status"], ["score"], ["rehearse", "--participants=1"], ["export", "--out=out"]],
)
def test_a_folder_that_is_no_study_is_named(covote, tmp_path, command):
    assert "nowhere" in covote(*command, tmp_path / "nowhere", code=2).err


def test_a_study_without_votes_points_to_its_test_runs(covote, folder, tmp_path):
    assert "--test-runs" in covote("aggregate", folder, "--out", tmp_path / "out", code=2).err
