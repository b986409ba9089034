import shutil

import pytest

from covote.filtering.create import Recipe, create_study
from tests.filtering.simulated import TRIALS, tinted


@pytest.fixture(scope="session")
def _template(tmp_path_factory, tiny):
    """In place of the standard study: four classes, five labels each, and a pool of 20."""
    root = tmp_path_factory.mktemp("filtering")
    pictures = tinted(root / "labelled", 5), tinted(root / "pool", 5, seed=1)
    create_study(root / "study", Recipe(*pictures, model=str(tiny), trials=TRIALS))
    return root / "study"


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
