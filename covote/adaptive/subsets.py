"""Parts of the evidence, coded afresh so that the panel model can take them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Embeddings, Evidence, Ints, Scores, Votes

Mask = NDArray[np.bool_]


def with_votes(evidence: Evidence, keep: Mask) -> Evidence:
    """Keep some votes, and the workers who cast them."""
    votes = evidence.votes
    workers, worker = np.unique(votes.worker[keep], return_inverse=True)
    return replace(
        evidence,
        workers=[evidence.workers[code] for code in workers],
        votes=Votes(votes.item[keep], worker, votes.label[keep], votes.confidence[keep]),
    )


def with_items(evidence: Evidence, items: Ints) -> Evidence:
    """Keep some items, given in ascending order, with all that is known of them."""
    code = np.full(len(evidence.items), NONE)
    code[items] = np.arange(len(items))
    evidence = with_votes(evidence, code[evidence.votes.item] != NONE)
    return replace(
        evidence,
        items=[evidence.items[item] for item in items],
        votes=replace(evidence.votes, item=code[evidence.votes.item]),
        scores=[
            Scores(scores.model, code[scores.item[kept]], scores.values[kept])
            for scores in evidence.scores
            if (kept := code[scores.item] != NONE).any()
        ],
        gold=evidence.gold[items],
        condition=evidence.condition[items],
        image=evidence.image[items],
        chosen=None if evidence.chosen is None else evidence.chosen[items],
        embeddings=evidence.embeddings and _embeddings_of(evidence.embeddings, code),
    )


def _embeddings_of(embeddings: Embeddings, code: Ints) -> Embeddings | None:
    kept = code[embeddings.item] != NONE
    if not kept.any():
        return None
    return Embeddings(code[embeddings.item[kept]], embeddings.values[kept], embeddings.columns)
