import pytest

from tests.ml.simulated import write_photos


@pytest.fixture(scope="session")
def tiny(tiny_checkpoint):
    """At its published size."""
    return tiny_checkpoint()


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", ["cat", "dog"], 7)


@pytest.fixture
def finetune(covote, tiny, photos, tmp_path, monkeypatch):
    """Run `covote finetune`. Options given to it override the ones here."""
    # Drawing takes longer than training the tiny network, and has a test of its own.
    monkeypatch.setattr("covote.ml.finetuning.history._plot", lambda *_: b"")

    def run(*options, code=0):
        usual = ["--images", photos, "--model", tiny, "--out", tmp_path / "run", "--epochs", 1]
        return covote("finetune", *usual, "--batch-size", 4, "--noise", 60, *options, code=code)

    return run


@pytest.fixture
def study(covote, tmp_path):
    """Six images, made from `tmp_path / "sources"`, at two noise levels."""
    sources = write_photos(tmp_path / "sources", ["cat", "dog"], 3, seed=1, side=300)
    covote("init", tmp_path / "study", "--images", sources, "--noise", "80,125", "--no-check")
    return tmp_path / "study"
