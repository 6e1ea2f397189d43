"""Every image's nearest others, found for many images at once and kept up as images are added."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbir_common.batches import batched
from retrieval.engine import approximate
from retrieval.engine.search import Search

EXTEND_UP_TO = 50_000
"""Added images. Comparing every earlier image with more can take longer than a FAISS index does afresh."""
_BLOCK = 32_768
_GROUP = 32
_SCORES_AT_ONCE = 1 << 23


class Neighbours(NamedTuple):
    """A row for each image, nearest first."""

    rows: NDArray[np.int32]
    scores: NDArray[np.float32]


def find(search: Search, count: int, of: range) -> Neighbours:
    if search.shortlist or not approximate.suits(search):
        return Neighbours(*search.neighbours(count, of))
    size = len(search.corpus)
    return _best(_candidates(search, count + 1, of, range(size)), min(count, size - 1), of)


def can_extend(search: Search, count: int, earlier: Neighbours) -> bool:
    known, width = earlier.rows.shape
    return approximate.suits(search) and width == count and len(search.corpus) - known <= EXTEND_UP_TO


def extend(search: Search, earlier: Neighbours, of: range) -> Neighbours:
    """`earlier` was found when the corpus had only its first rows. `of` lies among those."""
    known, count = earlier.rows.shape
    kept = Neighbours(earlier.rows[of.start : of.stop], earlier.scores[of.start : of.stop])
    return _best([kept, *_candidates(search, count, of, range(known, len(search.corpus)))], count, of)


def _candidates(search: Search, count: int, of: range, among: range) -> list[Neighbours]:
    """The best of each block. With the descriptors laid end to end, a fused score is one product."""
    found, queries = [], approximate.joined_vectors(search, slice(of.start, of.stop))
    for block in batched(among, _BLOCK):
        vectors = approximate.joined_vectors(search, slice(block.start, block.stop))
        best = [_highest(some @ vectors.T, count) for some in batched(queries, _SCORES_AT_ONCE // len(block))]
        rows, scores = (np.vstack(arrays) for arrays in zip(*best, strict=True))
        found.append(Neighbours(rows + block.start, scores))
    return found


def _highest(scores: NDArray[np.float32], count: int) -> Neighbours:
    """The best scores lie in the groups with the best peaks, and peaks are far quicker to find than ranks."""
    columns = np.broadcast_to(np.arange(scores.shape[1], dtype=np.int32), scores.shape)
    if (groups := scores.shape[1] // _GROUP) > count:
        peaks = scores[:, : groups * _GROUP].reshape(-1, _GROUP, groups).max(axis=1)
        members = peaks.argpartition(-count)[:, -count:, None] + groups * np.arange(_GROUP)
        columns = np.hstack([members.reshape(len(scores), -1), columns[:, groups * _GROUP :]], dtype=np.int32)
        scores = np.take_along_axis(scores, columns, 1)
    kept = scores.argpartition(-min(count, scores.shape[1]))[:, -count:]
    return Neighbours(np.take_along_axis(columns, kept, 1), np.take_along_axis(scores, kept, 1))


def _best(candidates: list[Neighbours], count: int, of: range) -> Neighbours:
    rows, scores = (np.hstack(arrays) for arrays in zip(*candidates, strict=True))
    scores[rows == np.arange(of.start, of.stop)[:, None]] = -np.inf
    order = np.lexsort((rows, -scores))[:, :count]
    return Neighbours(np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1))
