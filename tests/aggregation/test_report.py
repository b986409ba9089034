import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covote.aggregation.panel.validation import cross_validate, deal_folds
from covote.aggregation.reading import Table, gather
from covote.aggregation.report.pictures import thumbnail
from tests.aggregation.crowd import simulate


@pytest.fixture
def report(covote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(votes, **others):
        votes.to_csv("votes.csv", index=False)
        for name, table in others.items():
            table.to_csv(f"{name}.csv", index=False)
        flags = [part for name in others for part in (f"--{name}", f"{name}.csv")]
        covote("aggregate", "votes.csv", *flags, "--out", "out")
        return Path("out/report.html").read_text(encoding="utf-8")

    return make


def test_with_gold_it_gives_held_out_accuracy_and_finds_a_wrong_label(report):
    crowd = simulate()
    gold = crowd.gold(300)
    agreed = crowd.votes[crowd.votes.confidence == "high"].groupby("item").label.agg(list)
    at, item = next(
        (at, row["item"]) for at, row in gold.iterrows() if agreed.get(row["item"]) == ["c0"] * 3
    )
    gold.loc[at, "label"] = "c1"
    page = report(crowd.votes, scores=crowd.scores, gold=gold)
    stated = float(re.search(r"Cross-validated on 300 gold items, ([\d.]+)%", page)[1]) / 100
    labels = pd.read_csv("out/labels.csv", index_col="item").label
    assert stated == pytest.approx(
        (labels[crowd.truth.index] == crowd.truth)[300:].mean(), abs=0.04
    )
    assert f"<code>{item}</code>" in page.partition("Gold labels that look wrong")[2]
    for source in ("One person", "People alone", "net", "Together"):
        assert f"Confusion matrix: {source}" in page
    assert "unchecked" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_without_gold_it_says_so_and_text_stays_text(report):
    labels = ["<script>", "$\\frac$"]
    page = report(pd.DataFrame({"item": ["<u>a", "b"], "worker": "<u>w", "label": labels}))
    assert "The probabilities are unchecked" in page
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<u>", page)


def test_held_out_gold_cannot_vouch_for_itself():
    crowd = simulate()
    shuffled = crowd.gold(600).assign(label=np.random.default_rng(0).permutation(crowd.truth))
    tables = Table(crowd.votes, "votes"), [Table(crowd.scores, "s")], [Table(shuffled, "gold")]
    assert cross_validate(gather(*tables)).right.mean() == pytest.approx(1 / 5, abs=0.06)


def test_folds_keep_an_image_together_and_share_out_each_class():
    image = np.tile(np.arange(20), 3)
    fold = deal_folds(image, image % 2, 5)
    assert (fold.reshape(3, 20) == fold[:20]).all()
    assert (pd.crosstab(fold, image % 2) == 6).all(axis=None)


def test_where_all_items_have_gold_the_doubtful_ones_are_still_shown(report):
    crowd = simulate(60, classes=2)
    split = pd.DataFrame({"item": "split", "worker": ["w0", "w1"], "label": ["c0", "c1"]})
    agreed = crowd.votes.assign(label=crowd.votes["item"].map(crowd.truth))
    gold = pd.concat([crowd.gold(60), split[["item", "label"]].head(1)])
    page = report(pd.concat([agreed, split]), gold=gold)
    assert re.search("<code>(.*?)</code>", page.partition("most doubtful items")[2])[1] == "split"
    assert "interval" not in page.partition("Class shares")[2].partition("<h2>")[0]


def test_a_transparent_picture_is_shown_on_white(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    shown = Image.open(BytesIO(b64decode(thumbnail(tmp_path / "clear.png").partition(",")[2])))
    assert shown.getpixel((0, 0)) == (255, 255, 255)
