"""Whatever other columns a table has, under whatever names, it is read rightly or refused."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from covote.core.errors import InputError
from tests.aggregation.tables import read, triples

pytestmark = pytest.mark.usefixtures("in_scratch")

SEEDS = range(40)
# A decoy may have a name that suits a role better than that of the role's own column does.
NAMES = {
    "item": "item task image_id filename stimulus unit_id question foto id",
    "worker": "worker annotator rater_id WorkerId subject participant who",
    "label": "label answer response choice category which_one key_response",
    "truth": "truth category class gold correct_answer label species answer",
    "serial": "id ID index assignment_id annotation_id task_id row",
    "date": "date created_at id StartDate",
    "duration": "rt time lead_time response_time ms",
    "probability": "prob score model_p0 p",
    "prediction": "prediction model_label pred suggested",
    "project": "task project experiment user_group",
    "country": "country browser user_agent site",
    "turn": "trial trial_index order position",
    "blob": "metadata extra payload",
}
ROLES = ["item", "worker", "label"]


def crowd(random):
    """Return votes with a column for every kind of decoy, and the classes."""
    items, workers = random.integers(25, 70), random.integers(4, 12)
    classes = [["elm", "oak"], ["0", "1"], ["ash", "elm", "fir", "oak"], [*"123"]][
        random.integers(4)
    ]
    spelling = random.choice(["{}.jpg", "pic{}", "{}"])
    each = random.integers(3, workers + 1)
    item = np.repeat(np.arange(items), each)
    worker = np.concatenate([random.permutation(workers)[:each] for _ in range(items)])
    truth, rows = random.choice(classes, items), len(item)

    def erring(labels, rate):
        return np.where(
            random.random(len(labels)) < rate, random.choice(classes, len(labels)), labels
        )

    votes = pd.DataFrame(
        {
            "item": [spelling.format(100 + number) for number in item],
            "worker": [f"p{number}" for number in worker],
            "label": erring(truth[item], random.uniform(0.15, 0.4)),
            "truth": truth[item],
            "serial": 5000 + np.arange(rows),
            "date": [f"2031-05-{1 + at % 28:02} 09:{at % 60:02}:00" for at in range(rows)],
            "duration": random.integers(300, 9000, rows),
            "probability": random.random(items)[item],
            "prediction": erring(truth, 0.3)[item],
            "project": "trees",
            "country": random.choice(["NZ", "PE", "GH"], workers)[worker],
            "blob": [json.dumps({"width": int(width)}) for width in random.integers(99, size=rows)],
        }
    ).sample(frac=1, random_state=random)
    return votes.assign(turn=votes.groupby("worker").cumcount()), classes


def disguised(table, needed, names, random):
    """Keep some of the other columns, and rename and shuffle all."""
    decoys = [name for name in table if name not in needed and random.random() < 0.35]
    chosen = {}
    for column in [*needed, *decoys]:
        name = random.choice(names[column].split()) if column in names else column
        if name.casefold() not in {taken.casefold() for taken in chosen.values()}:
            chosen[column] = name
    return table[list(random.permutation(list(chosen)))].rename(columns=chosen)


def long_votes(random):
    votes, _ = crowd(random)
    found = triples(read(disguised(votes, ROLES, NAMES, random)))
    return sorted(found), sorted(votes[ROLES].itertuples(index=False, name=None))


def wide_votes(random):
    votes, _ = crowd(random)
    grid = votes.pivot(index="item", columns="worker", values="label")
    beside = votes.groupby("item").first().drop(columns=["worker", "label", "country", "turn"])
    # Under a name that could be a person's, the truth is one more worker for all that anyone knows.
    names = NAMES | {"truth": "truth gold label class", "prediction": "prediction model_label"}
    table = disguised(grid.join(beside).reset_index(), ["item", *grid], names, random)
    # A serial number names each row as well as its id does.
    item_of = dict(zip(beside["serial"].astype(str), beside.index, strict=True))
    found = [(item_of.get(item, item), *vote) for item, *vote in triples(read(table))]
    return sorted(found), sorted(votes[ROLES].itertuples(index=False, name=None))


def model_scores(random):
    votes, classes = crowd(random)
    beside = votes.groupby("item").first()[["truth", "serial", "date", "duration", "prediction"]]
    values = softmax(random.normal(0, 2, (len(beside), len(classes))), axis=1)
    spelling = random.choice(["{}", "p_{}", "{} prob", "net_{}"])
    scores = pd.DataFrame(values, beside.index, list(map(spelling.format, classes)))
    summaries = {"top": values.max(axis=1), "spread": values.std(axis=1), "fold": 0}
    names = NAMES | {"top": "max_prob confidence p_max sure", "spread": "entropy margin blur"}
    table = scores.join(beside).assign(**summaries).reset_index()
    evidence = read(votes[ROLES], disguised(table, ["item", *scores], names, random))
    found = evidence.classes, evidence.scores[0].values.round(6).tolist()
    return found, (classes, values.round(6).tolist())


def gold_labels(random):
    votes, _ = crowd(random)
    known = votes.groupby("item").first().drop(columns=["worker", "label"])
    names = NAMES | {"prediction": "prediction model_label pred"}
    evidence = read(
        votes[ROLES], gold=disguised(known.reset_index(), ["item", "truth"], names, random)
    )
    return [evidence.classes[code] for code in evidence.gold], known["truth"].tolist()


@pytest.mark.parametrize("reading", [long_votes, wide_votes, model_scores, gold_labels])
def test_decoys_give_the_clean_result_or_a_refusal(reading):
    results = {}
    for seed in SEEDS:
        with suppress(InputError):
            results[seed] = reading(np.random.default_rng(seed))
    assert [seed for seed, (found, clean) in results.items() if found != clean] == []
    assert len(results) > len(SEEDS) / 2
