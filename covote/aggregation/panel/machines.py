"""What the models say: their scores, weighted and corrected by what votes and gold teach."""

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints, Scores
from covote.aggregation.panel.signatures import MOST_DIMENSIONS, Signatures
from covote.aggregation.panel.softmax import (
    MISSING_SHARE,
    blocks,
    improve_weights,
    softmax,
    weighted_sum,
)

FIRST_WEIGHT = 0.6  # Networks are overconfident.
FIRST_MARGIN = 5.0  # The most that the top class leads by at first, in log-odds, on average.
WEIGHT_SD, SIGNATURE_SD, BIAS_SD = 0.3, 0.5, 0.4
MOST_FIRST_STEPS, SETTLED = 10, 0.15
LEAST_ITEMS = 30  # To learn signatures from.
MOST_COMBINATIONS = 8  # Of models, when not every model scored every item.


class Jury:
    """Models that all scored the same items. It learns from `items`, and speaks for `own` ones."""

    def __init__(self, evidence: Evidence, models: list[Scores], items: Ints, own: Ints) -> None:
        """`own` holds positions in `items`."""
        # Slices where possible, because they take views rather than copies.
        self.items = slice(None) if len(items) == len(evidence.items) else items
        self._own = slice(None) if len(own) == len(items) else own
        self.own = self.items if len(own) == len(items) else items[own]
        classes = len(evidence.classes)
        observed = evidence.gold != NONE
        observed[evidence.votes.item] = True
        observed = observed[items].astype(np.float32)
        taught = len(models) * classes <= MOST_DIMENSIONS and int(observed.sum()) >= LEAST_ITEMS
        # The models' centred log scores, and then what their signatures say.
        self._sources = np.zeros((len(models) + taught, classes, len(items)), np.float32)
        logits = self._sources[: len(models)]
        for row, scores in zip(logits, models, strict=True):
            _write_logits(row, scores, items)
        self._signatures = Signatures(logits, observed) if taught else None
        self._weights = self._prior = np.append(_first_weights(logits), [0.0] * taught)
        self._weight_sd = np.append([WEIGHT_SD] * len(models), [SIGNATURE_SD] * taught)
        self._bias = np.zeros((classes, 1), np.float32)
        self._taught = False
        self._unchosen = np.ones(classes, bool)
        self._unchosen[evidence.votes.label] = False
        self._unchosen[evidence.gold[evidence.gold != NONE]] = False

    def verdict(self) -> Floats:
        """Return calibrated logits (class, own item)."""
        return self._logits()[:, self._own]

    def start(self, likelihood: Floats) -> None:
        """Weigh the scores by how well they predict votes and gold."""
        seen = likelihood[:, self.items]
        for _ in range(MOST_FIRST_STEPS):
            if self._improve_weights(seen) < SETTLED:
                break
        self._improve_bias(seen)

    def sharpen(self, factor: float) -> None:
        self._weights = self._weights * factor
        self._bias *= np.float32(factor)

    def learn(self, belief: Floats, likelihood: Floats) -> None:
        """Update the signatures, the weights and each class's bias. Arguments cover all items."""
        if self._signatures:
            if not self._taught:  # The signatures take over half of the work.
                size = _size(weighted_sum(self._weights, self._sources))
                self._weights = self._prior = np.append(self._weights[:-1], size) / 2
                self._taught = True
            said = self._sources[-1]
            self._signatures.log_likelihood(belief[:, self.items], out=said)
            said /= _size(said)
        seen = likelihood[:, self.items]
        self._improve_weights(seen)
        self._improve_bias(seen)

    def _improve_weights(self, likelihood: Floats) -> float:
        self._weights, moved = improve_weights(
            self._weights, self._sources, self._bias, likelihood, self._prior, self._weight_sd
        )
        return moved

    def _improve_bias(self, likelihood: Floats) -> None:
        """Take a Newton step for each class's bias, as if the other classes stood still."""
        slope, curve = -self._bias[:, 0] / BIAS_SD**2, np.full(len(self._bias), BIAS_SD**-2)
        for block in blocks(likelihood.shape[1], len(likelihood)):
            prior = softmax(weighted_sum(self._weights, self._sources[:, :, block]) + self._bias)
            posterior = prior * likelihood[:, block]
            posterior /= posterior.sum(axis=0)
            for sign, damping, shares in ((-1, 1, prior), (1, -MISSING_SHARE, posterior)):
                total = shares.sum(axis=1)
                slope += sign * total
                curve += damping * (total - np.einsum("ki,ki->k", shares, shares))
        step = slope / np.maximum(curve, BIAS_SD**-2) * (1 - 1 / len(slope))
        self._bias += np.clip(step, -1, 1).astype(np.float32)[:, None]
        # People may never have been offered such a class, so their silence is not held against it.
        if not self._unchosen.all():
            self._bias[self._unchosen] = self._bias[~self._unchosen].mean()

    def _logits(self) -> Floats:
        total = weighted_sum(self._weights, self._sources)
        total += self._bias
        return total


def _size(logits: Floats) -> float:
    return float(np.sqrt(np.einsum("ki,ki->k", logits, logits).sum() / logits.size) + 1e-6)


def form_juries(evidence: Evidence) -> list[Jury]:
    """Give every scored item to one jury: the largest whose models have all scored it."""
    models = evidence.scores
    present = np.zeros((len(evidence.items), len(models)), bool)
    for column, scores in enumerate(models):
        present[scores.item, column] = True
    waiting = np.asarray(present.any(axis=1))
    if (present[waiting]).all():
        combinations = present[waiting][:1]
    else:
        found, times = np.unique(present[waiting], axis=0, return_counts=True)
        common = found[np.argsort(-times, kind="stable")[:MOST_COMBINATIONS]]
        combinations = np.vstack([common, np.eye(len(models), dtype=bool)])
    juries = []
    for chosen in sorted(combinations, key=lambda row: -row.sum()):
        items = np.flatnonzero(present[:, chosen].all(axis=1))
        if len(own := np.flatnonzero(waiting[items])):
            juries.append(Jury(evidence, [models[at] for at in np.flatnonzero(chosen)], items, own))
            waiting[items] = False
    return juries


def _write_logits(logits: Floats, scores: Scores, items: Ints) -> None:
    whole = len(items) == len(scores.item)
    logits[:] = (scores.values if whole else scores.values[np.searchsorted(scores.item, items)]).T
    # A zero is a score rounded away, so it is put just under the smallest one that was not.
    smallest = logits.min() or logits[logits > 0].min() / 2
    np.log(np.maximum(logits, np.clip(smallest, 1e-11, 0.01), out=logits), out=logits)
    logits -= logits.mean(axis=0)


def _first_weights(logits: Floats) -> Floats:
    """Share one modest weight among the models; near copies share a single part of it."""
    flat = logits.reshape(len(logits), -1)
    products = (flat @ flat.T).astype(float) + 1e-9 * np.eye(len(flat))
    likeness = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    parts = 1 / (likeness**16).sum(axis=1)
    margins = []
    for model in logits:
        top = model.max(axis=0)
        second = np.where(model < top, model, model.min(axis=0)).max(axis=0)
        margins.append(float((top - second).mean()) + 1e-9)
    return np.asarray(
        parts / parts.sum() * np.minimum(FIRST_WEIGHT, FIRST_MARGIN / np.array(margins))
    )
