import math
import shutil

import pytest

from covote.filtering.create import FilteringRecipe, create_study
from covote.filtering.opening import open_round
from covote.filtering.planning import plan_round
from covote.filtering.record import Record
from covote.filtering.training import train
from covote.ml.backbone import Backbone
from covote.study.folder import open_study
from tests.filtering.simulated import TRIALS, tinted
from tests.studies import set_options


@pytest.fixture(scope="session")
def _templates(tmp_path_factory, tiny):
    """In place of the standard study: four classes, five labels each, and a pool of 20."""
    root = tmp_path_factory.mktemp("filtering")
    pictures = tinted(root / "labelled", 5), tinted(root / "pool", 5, seed=1)
    create_study(root / "study", FilteringRecipe(*pictures, "paper", str(tiny), trials=TRIALS))
    set_options(root / "study", "pay", finished=1)
    with open_study(shutil.copytree(root / "study", root / "started")) as study:
        record = Record.read(study, test_run=False)
        with train(record, Backbone(str(tiny)), 0) as trained:
            open_round(record, trained, plan_round(record, trained, math.inf))
    shutil.copytree(root / "started" / "features", root / "study" / "features")
    return root


@pytest.fixture
def started():
    """Makes it a study whose first round is open, with three places."""


@pytest.fixture
def _template(_templates, request):
    return _templates / ("started" if "started" in request.fixturenames else "study")


@pytest.fixture
def init(covote, tiny, tmp_path):
    """Run `covote filter init` on `labelled` and `pool` in `tmp_path`, to make `made`."""

    def run(*options, code=0):
        shutil.rmtree(tmp_path / "made", ignore_errors=True)
        pictures = "--images", tmp_path / "labelled", "--unlabelled", tmp_path / "pool"
        usual = tmp_path / "made", *pictures, "--model", tiny
        return covote("filter", "init", *usual, *options, code=code)

    return run


@pytest.fixture
def next_round(covote, folder):
    return lambda *options, code=0: covote("filter", "round", folder, "--yes", *options, code=code)
