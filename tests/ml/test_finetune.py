import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from covote.ml import devices
from covote.ml.checkpoints import load_network
from covote.ml.finetuning import run as running
from covote.ml.finetuning import trainer
from covote.ml.finetuning.history import EpochAccuracy, History, write_history
from covote.ml.finetuning.settings import Schedule, TrainingSettings
from covote.operations import networks
from tests.ml.simulated import write_photos


@pytest.fixture(scope="module")
def tiny(tiny_checkpoint):
    return tiny_checkpoint(side=64)


def weights(level):
    tensors = load_file(level / "model.safetensors")
    del tensors["training_pictures"]
    return torch.cat([tensor.flatten().float() for _, tensor in sorted(tensors.items())])


def described(level):
    return json.loads((level / "description.json").read_text())


def test_one_run_learns_and_gives_the_papers_levels(finetune, covote, tiny, study, tmp_path):
    run = tmp_path / "run"
    finetune("--epochs", 6, "--learning-rate", 0.003, "--seed", 3)
    levels = ["untuned", "partial", "epoch-1", "epoch-6"]
    assert {path.name for path in run.iterdir()} == {
        *levels, "run.json", "loss.csv", "validation.csv", "training.svg"
    }  # fmt: skip
    assert torch.equal(weights(run / "untuned"), weights(tiny))
    assert len({weights(run / level).sum().item() for level in levels}) == 4
    final = described(run / "epoch-6")
    assert (final["head"], final["classes"]) == ("imagenet", ["dog", "cat"])
    assert (final["noise"], final["seed"], final["training_pictures"]) == ([60], 3, 12)
    losses = pd.read_csv(run / "loss.csv")["loss"]
    assert losses.iloc[-1] < losses.iloc[0] / 2

    covote("score", study, "--model", run)
    covote("score", study, "--model", run / "partial")
    assert (study / "scores" / "run@partial.csv").exists()
    scores = pd.read_csv(study / "scores" / "run@epoch-6.csv", index_col="item")
    assert scores.idxmax(axis=1).tolist() == [item[:3] for item in scores.index]
    assert "no level 'epoch-2'" in covote("score", study, "--model", run / "epoch-2", code=2).err


@pytest.mark.parametrize("classes", [("cat", "dog"), ("dark", "light")])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(
    classes, finetune, covote, tmp_path, monkeypatch
):
    options = ["--images", write_photos(tmp_path / "own", classes, 9), "--epochs", 2]
    finetune(*options, "--out", tmp_path / "unbroken")
    learn = trainer.Trainer.learn

    def interrupt(self, *batch):
        if self.step == 7:
            raise KeyboardInterrupt
        return learn(self, *batch)

    with monkeypatch.context() as patch:
        patch.setattr(trainer.Trainer, "learn", interrupt)
        patch.setattr(running, "SAVE_SECONDS", 0)
        patch.setattr(running, "LOSS_STEPS", 2)
        finetune(*options, code=130)
    run = tmp_path / "run"
    assert "has not finished" in covote("score", tmp_path / "own", "--model", run, code=2).err
    assert "Resuming after step 6" in finetune(*options).err
    assert torch.equal(weights(run / "epoch-2"), weights(tmp_path / "unbroken" / "epoch-2"))
    for_both = [(path / "validation.csv").read_text() for path in (run, tmp_path / "unbroken")]
    assert for_both[0] == for_both[1]


def test_a_run_is_never_overwritten_by_another(finetune, photos, tmp_path):
    finetune()
    assert "finished already" in finetune().err
    assert "seed 0, not 1" in finetune("--seed", 1, code=2).err
    next((photos / "cat").iterdir()).unlink()
    assert "other pictures" in finetune(code=2).err
    assert "not empty" in finetune("--out", tmp_path, code=2).err


def test_a_studys_pictures_are_known_by_content(finetune, covote, study, photos, tmp_path):
    first, second, _ = sorted((tmp_path / "sources" / "cat").iterdir())
    shutil.copy(first, photos / "cat" / "renamed.png")
    Image.open(second).resize((130, 130)).save(photos / "dog" / "smaller.jpg", quality=70)
    shutil.copy(study / "stimuli" / "dog-1-0_125.png", photos / "dog" / "stimulus.png")
    (photos / "cat" / "cat-0-0.png").rename(photos / "cat" / "cat-1-2.png")  # only the name

    assert "Excluded 3 pictures" in finetune("--exclude", study).err
    assert "Warning" not in covote("score", study, "--model", tmp_path / "run").err

    leaky, child = tmp_path / "leaky", tmp_path / "child"
    finetune("--images", tmp_path / "sources", "--out", leaky)
    assert "trained on 4 pictures" in covote("score", study, "--model", leaky).err
    assert "Warning" not in covote("score", study, "--model", leaky / "untuned").err
    assert "already seen 4" in finetune("--model", leaky, "--exclude", study, "--out", child).err
    assert "trained on 4 pictures" in covote("score", study, "--model", child).err
    plain = covote("score", tmp_path / "sources", "--model", leaky, "--out", tmp_path / "s.csv")
    assert "trained on 4 pictures" in plain.err


def test_own_classes_get_a_head_that_works_untuned(finetune, covote, tmp_path):
    own = write_photos(tmp_path / "own", ["007", "=$x$"], 7)
    assert "new head" in finetune("--images", own, "--noise", "off").err
    untuned = tmp_path / "run" / "untuned"
    assert (described(untuned)["head"], described(untuned)["grey"]) == ("own", False)
    covote("score", own, "--model", untuned, "--classes", "=$X$,007", "--out", tmp_path / "s.csv")
    scores = pd.read_csv(tmp_path / "s.csv")
    assert (scores["007"] > 0.5).tolist() == [True] * 7 + [False] * 7


def test_folders_may_be_imagenet_classes(finetune, covote, study, tmp_path):
    named = write_photos(tmp_path / "named", ["n02123045", "golden_retriever"], 3)
    assert "Keeping ImageNet's" in finetune("--images", named).err
    assert "Warning" not in covote("score", study, "--model", tmp_path / "run").err
    other = ["--classes", "cat,boat", "--out", tmp_path / "s.csv"]
    warned = covote("score", named, "--model", tmp_path / "run", *other)
    assert "no training pictures of boat" in warned.err


def test_an_unreadable_picture_is_named_and_skipped(finetune, photos):
    (photos / "cat" / "cut.png").write_bytes((photos / "cat" / "cat-0-0.png").read_bytes()[:200])
    result = finetune()
    assert f"Skipped {photos / 'cat' / 'cut.png'}" in result.err
    assert "12 pictures in 2 classes, and 2 held out" in result.err


def test_no_copy_of_a_validation_picture_is_trained_on(finetune, photos):
    for file in list(photos.rglob("*.png")):
        shutil.copy(file, file.with_stem(f"copy of {file.stem}"))
    assert "24 pictures in 2 classes, and 2 held out" in finetune().err


def test_an_empty_class_stops_the_run(finetune, photos, study, tmp_path):
    (photos / "bird").mkdir()
    assert "bird from: the class folder has no files" in finetune(code=2).err
    (photos / "bird" / "notes.txt").write_text("to do")
    assert "no readable picture" in finetune(code=2).err
    all_excluded = finetune("--images", tmp_path / "sources", "--exclude", study, code=2)
    assert "only the study's own" in all_excluded.err
    assert not (tmp_path / "run").exists()


def test_training_leaves_batch_statistics_alone_and_sixteen_bits_agree_with_32(
    finetune, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(devices, "training_precision", lambda _: torch.bfloat16)
    assert "in bfloat16" in finetune("--out", tmp_path / "mixed").err
    assert "in float32" in finetune("--full-precision").err
    mixed, full = (pd.read_csv(tmp_path / name / "loss.csv")["loss"] for name in ("mixed", "run"))
    assert 0 < abs(mixed - full).max() < 0.05
    before, after = (load_network(str(path)).body.bn1 for path in (tiny, tmp_path / "run"))
    assert torch.equal(before.running_var, after.running_var)
    assert not torch.equal(before.weight, after.weight)


@pytest.mark.parametrize(("size", "rate"), [(0.2, 3e-4), (0.02, 3e-5)])
def test_the_default_rate_follows_the_size_of_the_weights(tiny, size, rate):
    network = load_network(str(tiny))
    for layer in network.parameters():
        torch.nn.init.constant_(layer, size)
    assert trainer.suited_rate(network) == rate


def test_the_plot_has_a_line_for_each_noise_level(tmp_path):
    rows = [
        EpochAccuracy(epoch=epoch, level="", noise=noise, accuracy=0.5, pictures=1200)
        for epoch in (0, 1)
        for noise in (0, 95)
    ]
    write_history(History(losses=[(1, 0.7)], accuracies=rows), tmp_path, "tuned, $x^$")
    drawn = (tmp_path / "training.svg").read_text()
    for words in ("noise 0", "noise 95", "1,200 held-out", "tuned, $x^$"):
        assert words in drawn


def test_too_many_pictures_are_refused(finetune, covote, photos, monkeypatch):
    monkeypatch.setattr(networks, "MAX_PICTURES", 13)
    assert "14 files, and the limit is 13" in finetune(code=2).err
    assert "14 files, and the limit is 13" in covote("score", photos, code=2).err


def test_a_diverging_loss_stops_the_run(finetune, tmp_path):
    assert "diverged" in finetune("--learning-rate", 1e6, code=2).err
    assert not (tmp_path / "run" / "epoch-1").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--noise", "0:200:5", "--noise takes"),
        ("--noise", "0:130:0", "--noise takes"),
        ("--noise", "", "--noise takes"),
        ("--partial", 1, "between 0 and 1"),
        ("--learning-rate", "nan", "above 0"),
        ("--device", "tpu", "cannot use 'tpu'"),
        ("--exclude", "nowhere", "cannot be recognised"),
        ("--model", "resnet81", "Did you mean"),
    ],
)
def test_a_bad_option_is_refused_before_any_writing(finetune, tmp_path, option, value, message):
    assert message in finetune(option, value, code=2).err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("noise", "drawn"), [("40:50:5,90", {40, 45, 50, 90}), ("off", {None})])
def test_batches_are_distorted_as_asked(finetune, monkeypatch, noise, drawn):
    levels, channels = set(), set()
    with_noise, learn = trainer.with_noise, trainer.Trainer.learn
    monkeypatch.setattr(trainer, "with_noise", lambda x, at: levels.add(at) or with_noise(x, at))
    monkeypatch.setattr(
        trainer.Trainer, "learn", lambda it, x, y: channels.add(x[0].shape[1]) or learn(it, x, y)
    )
    finetune("--noise", noise)
    assert (levels, channels) == (drawn, {3 if noise == "off" else 1})


def test_processes_share_an_epoch_and_draw_every_noise_level():
    noise = list(range(0, 131, 5))
    settings = TrainingSettings(
        model="", epochs=1, noise=noise, batch_size=4, learning_rate=1, partial=0.5,
        new_head=False, flip=True, seed=0,
    )  # fmt: skip
    schedule = Schedule(settings, pictures=30, processes=2)
    rows = [row for rank in (0, 1) for batch in schedule.batches(0, rank) for row in batch]
    assert (len(rows), set(rows)) == (32, set(range(30)))
    assert schedule.batches(0, 0) != schedule.batches(1, 0)
    assert {schedule.omega(step) for step in range(500)} == set(noise)
    assert schedule.levels() == {0: "untuned", 2: "partial", 4: "epoch-1"}


def test_two_processes_take_the_step_of_one_with_twice_the_batch(finetune, photos, tiny, tmp_path):
    options = ["--model", tiny, "--noise", "off", "--full-precision", "--device", "cpu"]
    finetune(*options)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = ["-m", "covote", "finetune", "--images", photos, "--epochs=1", "--batch-size=2"]
    both = subprocess.run(
        [sys.executable, *torchrun, *command, *options, "--out", tmp_path / "two"],
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert both.returncode == 0, both.stderr
    assert both.stdout.count("Wrote") == both.stderr.count("2 processes") == 1
    one, two = (weights(tmp_path / name / "epoch-1") for name in ("run", "two"))
    assert (two - one).norm() < 0.02 * (one - weights(tiny)).norm()
    for table in ("loss.csv", "validation.csv"):
        tables = [pd.read_csv(tmp_path / name / table) for name in ("run", "two")]
        pd.testing.assert_frame_equal(*tables, atol=1e-3)
