import shutil

import numpy as np
import pandas as pd
import pytest

from covote.ml.checkpoints import load_network, save_checkpoint
from covote.operations.embed import write_embeddings
from covote.study.files.embeddings import EMBEDDINGS
from tests.ml.simulated import write_photos


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COVOTE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("covote.operations.embed.MIN_STAGE", 4)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def read(path):
    return pd.read_parquet(path).set_index("item")


def test_a_picture_is_known_by_its_content_and_a_network_by_its_weights(
    covote, photos, tiny, tmp_path
):
    assert (
        "14 items by tiny, 0 of them from the cache" in covote("embed", photos, "--model", tiny).out
    )
    first = read("embeddings.parquet")
    (photos / "cat" / "cat-0-0.png").rename(photos / "moved.png")
    shutil.copy(
        write_photos(tmp_path / "new", "ab", 1, 5) / "a/a-5-0.png", photos / "cat/cat-0-1.png"
    )
    (photos / "notes.txt").write_text("no picture")
    run = covote("embed", photos, "--model", tiny, "--out", "again.csv")
    assert "13 of them from the cache" in run.out
    assert "notes.txt" in run.err
    again = pd.read_csv("again.csv", index_col="item")
    np.testing.assert_allclose(again.loc["moved"], first.loc["cat-0-0"], rtol=1e-6)
    assert not np.allclose(again.loc["cat-0-1"], first.loc["cat-0-1"])
    other = load_network(str(tiny))
    next(other.parameters()).data *= 2
    save_checkpoint(other, tmp_path / "other", [], 0)
    assert ", 0 of them" in covote("embed", photos, "--model", tmp_path / "other").out


def test_a_study_gets_them_in_stages_and_an_interrupted_run_resumes(study, tiny):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_embeddings(study, str(tiny), batch_size=2, on_stage=interrupt)
    early, stages = read(study / EMBEDDINGS), []
    made = write_embeddings(
        study, str(tiny), batch_size=2, on_stage=lambda *_: stages.append(read(study / EMBEDDINGS))
    )
    assert (len(early), [len(stage) for stage in stages], made.computed) == (4, [8, 12], 8)
    for stage in stages:
        pd.testing.assert_frame_equal(stage.loc[early.index], early)
    assert stages[-1].index.tolist() == pd.read_csv(study / "stimuli/items.csv")["item"].tolist()


def test_the_quick_head_needs_no_second_pass(covote, study, tiny, monkeypatch):
    covote("embed", study, "--model", tiny)
    monkeypatch.setattr("covote.ml.network.Network.forward", None)
    covote("score", study, "--model", tiny, "--quick-head")
    assert len(pd.read_csv(study / "scores" / "tiny-quick-head.csv")) == 12


def test_faults_are_named_and_lose_nothing(covote, photos, tiny, tmp_path, cache):
    embed = "embed", photos, "--model", tiny
    assert ".parquet or .csv" in covote(*embed, "--out", "a.npy", code=2).err
    (tmp_path / "mine.csv").write_text("my,own\n")
    assert "not written by Covote" in covote(*embed, "--out", "mine.csv", code=2).err
    assert (tmp_path / "mine.csv").read_text() == "my,own\n"
    cache.mkdir(exist_ok=True)
    (cache / "embeddings.sqlite").write_text("damaged" * 99)
    assert "Delete it" in covote(*embed, code=2).err
