"""Scores from a quick head on a study's gold, none from a head that knew the item's answer."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from covote.core.errors import InputError, some
from covote.imaging.likeness import Fingerprints
from covote.ml.cache import EmbeddingCache
from covote.ml.embedding import Embedder, features_of
from covote.ml.heads import fit_head
from covote.ml.network import Network
from covote.ml.scoring import PictureScores, Reading, probabilities

FOLDS = 10


def out_of_fold_scores(
    network: Network,
    pictures: Sequence[Path],
    images: Sequence[str],
    labels: Sequence[str | None],
    classes: list[str],
    reading: Reading,
    seed: int,
) -> PictureScores:
    """Score each item. `labels` holds None for an item without gold.

    Every item of an image with gold is scored by the head that left that image out, whether the
    item itself has gold or not. All other items are scored by a head on all the gold.
    """
    fold_of = _deal_folds(images, labels, classes, seed)
    near = [row for row, image in enumerate(images) if image in fold_of]
    embedder = Embedder(network, reading, EmbeddingCache.of_user())
    values, near_marks = features_of(embedder.embed([pictures[row] for row in near]), len(near))
    features = torch.from_numpy(values)
    folds = torch.tensor([fold_of[images[row]] for row in near])
    targets = torch.tensor([[labels[row] == name for name in classes] for row in near])
    gold = targets.any(dim=1)

    scores, marks = np.empty((len(pictures), len(classes))), Fingerprints.blank(len(pictures))
    marks.rows[near] = near_marks.rows
    for fold in set(fold_of.values()):
        held = folds == fold
        head = fit_head(features[gold & ~held], targets[gold & ~held]).requires_grad_(False)
        scores[np.array(near)[held.numpy()]] = probabilities(head(features[held]))
    if len(rest := np.setdiff1d(np.arange(len(pictures)), near)):
        head = fit_head(features[gold], targets[gold]).requires_grad_(False)
        for place, one in embedder.embed([pictures[row] for row in rest]):
            scores[rest[place]] = probabilities(head(torch.tensor(one.features)[None]))[0]
            marks.rows[rest[place]] = np.frombuffer(one.fingerprint, np.uint8)
    return PictureScores(scores, marks)


def _deal_folds(
    images: Sequence[str], labels: Sequence[str | None], classes: list[str], seed: int
) -> dict[str, int]:
    """Deal the gold images out class by class, so that every head meets every class."""
    label_of = {image: label for image, label in zip(images, labels, strict=True) if label}
    counts = Counter(label_of.values())
    if scarce := [f"{name} has {counts[name]}" for name in classes if counts[name] < 2]:
        raise InputError(
            "A quick head needs gold for two images of each class, one to learn from while the "
            f"other is scored, but {some(scarce)}. Add rows to the study's gold.csv."
        )
    dealt = list(label_of)
    np.random.default_rng(seed).shuffle(dealt)
    dealt.sort(key=label_of.__getitem__)
    return {image: turn % FOLDS for turn, image in enumerate(dealt)}
