import shutil

import pandas as pd
import pytest

from covote.rehearsal.behaviour import Item, Person
from tests.studies import CLASSES, PLACES, assert_balanced, votes


def test_a_rehearsal_with_dropouts_is_balanced_and_repeats(covote, folder, opened):
    twin = shutil.copytree(folder, folder.with_name("twin"))
    for path in (folder, twin):
        covote("rehearse", path, "--participants", PLACES, "--dropout", 0.4, "--seed", 3)
    first, second = (votes(opened(path), test_runs=True) for path in (folder, twin))
    assert_balanced(opened(), test_runs=True)
    assert "unfinished" in set(first["reason"])
    assert votes(opened()).empty
    repeated = ["item", "label", "confidence", "choice_ms", "counted"]
    assert first[repeated].equals(second[repeated])


def test_truth_stands_in_for_missing_gold(covote, folder, server, tmp_path):
    gold = pd.read_csv(folder / "gold.csv")
    gold.assign(label="bird").to_csv(tmp_path / "truth.csv", index=False)
    (folder / "gold.csv").unlink()
    flags = ["--truth", tmp_path / "truth.csv", "--url", server.url]
    covote("rehearse", folder, "--participants", PLACES, *flags)
    assert (votes(server.participation.study, True)["label"] == "bird").mean() > 0.7


def test_another_studys_server_is_noticed(covote, folder, server):
    covote("copy", folder, folder.with_name("other"))
    flags = ["--participants", 1, "--url", server.url]
    assert "serves this study" in covote("rehearse", folder.with_name("other"), *flags, code=2).err


@pytest.mark.parametrize(("omega", "accuracy", "high"), [("80", 0.896, 0.75), ("125", 0.593, 0.33)])
def test_simulated_people_have_the_measured_rates(omega, accuracy, high):
    people = [Person(CLASSES, 0, number) for number in range(300)]
    answers = pd.DataFrame(
        people[n % 300].answer(0, Item(f"i{n}", omega, "cat")) for n in range(6000)
    )
    assert (answers["label"] == "cat").mean() == pytest.approx(accuracy, abs=0.025)
    assert (answers["confidence"] == "high").mean() == pytest.approx(high, abs=0.025)
