"""Which wrong classes tempt a simulated person: those near the picture in the embeddings."""

from dataclasses import replace

import numpy as np

from covote.aggregation.reading import gather, no_votes
from covote.rehearsal.behaviour import Item
from covote.study.evidence import with_study_embeddings
from covote.study.folder import Study

MAX_RIVALS = 10


def with_rivals(study: Study, items: dict[str, Item]) -> dict[str, Item]:
    """Order the other classes by the cosine from each picture to their mean picture."""
    classes = study.settings.design.classes
    known = gather(no_votes(), classes=classes, items=list(items), needs_votes=False)
    evidence = with_study_embeddings(known, study.folder)
    if (embeddings := evidence.embeddings) is None:
        return items
    embedded = [items.get(evidence.items[code]) for code in embeddings.item]
    truth = np.array([item.truth if item else "" for item in embedded])
    present = np.array([name for name in classes if name in truth])
    if len(present) < 2:
        return items
    points = embeddings.values - embeddings.values.mean(axis=0)
    centres = np.array([points[truth == name].mean(axis=0) for name in present])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    nearest = present[np.argsort(-points @ centres.T, axis=1)[:, : MAX_RIVALS + 1]]
    return items | {
        item.name: replace(item, rivals=tuple(row[row != item.truth][:MAX_RIVALS].tolist()))
        for item, row in zip(embedded, nearest, strict=True)
        if item
    }
