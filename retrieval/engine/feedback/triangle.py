"""The best results under every mix of descriptors, and which mixes to pool so that all can be judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.weights import mixes
from retrieval.engine.search import Query, Search, ordered

SAMPLE = 20


def best(search: Search, query: Query, left_out: NDArray[np.int64], depth: int) -> NDArray[np.int64]:
    """Image ids as (mixes, depth), with 0 after the end of a short ranking."""
    corpus, candidates = search.corpus, mixes(len(search.weights))
    rows = np.flatnonzero(~corpus.mask(left_out) & (True if search.allowed is None else search.allowed))
    similarities = np.array(list(search.similarities(query).values()))[:, rows]
    if len(rows) > SAMPLE * depth:
        # Under each mix, the best of a sample set a floor that few images reach.
        sample = np.argpartition(similarities.sum(axis=0), -SAMPLE * depth)[-SAMPLE * depth :]
        floors = np.partition(candidates @ similarities[:, sample], -depth, axis=1)[:, -depth, None]
        reaching = (candidates @ similarities >= floors - 1e-6).any(axis=0)
        rows, similarities = rows[reaching], similarities[:, reaching]
    found = np.zeros((len(candidates), depth), np.int64)
    for line, scores in zip(found, candidates @ similarities, strict=True):
        line[: len(rows)] = corpus.ids[ordered(rows, scores, depth).rows]
    return found


@dataclass(frozen=True)
class Gaps:
    """One topic's results as (mixes, queries, depth), and those of them that are still wanting."""

    images: NDArray[np.int64]
    wanting: NDArray[np.bool_]

    def shares(self) -> NDArray[np.float64]:
        return self.wanting.sum(axis=(1, 2)) / np.maximum(np.count_nonzero(self.images, axis=(1, 2)), 1)

    def after_pooling(self, mix: int) -> "Gaps":
        return Gaps(self.images, self.wanting & ~np.isin(self.images, self.images[mix]))


def cover(topics: Sequence[Gaps], tolerated: float) -> list[int]:
    """Mixes to pool, the worst off first, until none wants more than the tolerated share in any topic."""
    chosen = []
    while (shares := np.max([topic.shares() for topic in topics], axis=0)).max() > tolerated:
        chosen.append(mix := int(shares.argmax()))
        topics = [topic.after_pooling(mix) for topic in topics]
    return chosen
