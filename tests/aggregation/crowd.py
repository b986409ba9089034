"""Simulated crowds and models with a known truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import gold_table, score_tables, vote_table


@dataclass
class Crowd:
    votes: pd.DataFrame
    scores: pd.DataFrame
    truth: pd.Series
    skill: pd.Series

    def gold(self, items):
        return self.truth.head(items).reset_index()

    def evidence(self):
        """With every item as gold."""
        return gather(vote_table(self.votes), score_tables(self.scores), gold_table(self.truth))

    def embeddings(self, columns=40, signal=0.7, seed=0):
        """A cloud for each class."""
        random, (codes, classes) = np.random.default_rng(seed), pd.factorize(self.truth, sort=True)
        centres = signal * np.random.default_rng(99).normal(size=(len(classes), columns))
        values = centres[codes] + random.normal(size=(len(codes), columns))
        return pd.DataFrame(values, self.truth.index).add_prefix("e").reset_index()

    def accuracy(self, labels):
        return (labels[self.truth.index] == self.truth).mean()


def simulate(items=600, classes=5, workers=18, votes=3, *, guessers=0, bias=0.0, seed=0):
    """People see a shared, noisy view of each item, so they err together. Guessers come first."""
    random = np.random.default_rng(seed)
    names = np.array([f"c{number}" for number in range(classes)])
    ids = pd.Index([f"i{number}" for number in range(items)], name="item")
    truth = random.integers(classes, size=items)
    signal = np.eye(classes)[truth]
    skill = random.uniform(0.7, 1.5, workers) * (np.arange(workers) >= guessers)
    item = np.repeat(np.arange(items), votes)
    worker = random.random((items, workers)).argsort(axis=1)[:, :votes].ravel()
    view = 2 * signal + random.normal(0, 0.6, signal.shape)
    seen = skill[worker, None] * view[item] + random.normal(size=(len(item), classes))
    sureness = np.digitize(softmax(seen, axis=1).max(axis=1), [0.5, 0.7])
    table = pd.DataFrame(
        {
            "item": ids[item],
            "worker": [f"w{number}" for number in worker],
            "label": names[seen.argmax(axis=1)],
            "confidence": np.array(["low", "medium", "high"])[sureness],
        }
    )
    logits = 1.8 * (1.8 * signal + random.normal(size=signal.shape)) + bias * np.eye(classes)[0]
    scores = pd.DataFrame(softmax(logits, axis=1), ids, names).reset_index().assign(model="net")
    by_worker = pd.Series(skill, [f"w{number}" for number in range(workers)])
    return Crowd(table, scores, pd.Series(names[truth], ids, name="label"), by_worker)


def independent(
    items=1500, classes=5, votes=3, skill=(0.55, 0.85), *, rise=2.0, shares=None, seed=0
):
    """Thirty people who err independently and evenly, and a model whose true logit has a `rise`."""
    random = np.random.default_rng(seed)
    names = np.array([f"c{number}" for number in range(classes)])
    ids = pd.Index([f"i{number:05}" for number in range(items)], name="item")
    truth, accuracy = random.choice(classes, items, p=shares), random.uniform(*skill, 30)
    item = np.repeat(np.arange(items), votes)
    worker = random.random((items, 30)).argsort(axis=1)[:, :votes].ravel()
    slip = random.integers(1, classes, len(item)) * (random.random(len(item)) > accuracy[worker])
    label = names[(truth[item] + slip) % classes]
    table = pd.DataFrame({"item": ids[item], "worker": worker, "label": label})
    logits = rise * (rise * np.eye(classes)[truth] + random.normal(size=(items, classes)))
    scores = pd.DataFrame(softmax(logits, axis=1), ids, names).reset_index()
    return Crowd(table, scores, pd.Series(names[truth], ids, name="label"), pd.Series(accuracy))
