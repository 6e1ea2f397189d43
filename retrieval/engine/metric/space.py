"""A distance as one part of a method: its vectors, and the shortlist that a metric index makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Matrix, Rows, Scores, Space

SCALE_ROWS = 100
WORST_SCORE = -1e6
"""What an infinite distance scores."""


def scale_of(distance: Distance, rows: Floats) -> Floats:
    """The least distance and the mean distance in a sample."""
    sample = np.asarray(rows[:: len(rows) // SCALE_ROWS + 1])
    raw = np.concatenate([distance(row, sample) for row in sample])
    finite = raw[np.isfinite(raw)]
    low, mean = (finite.min(), finite.mean()) if finite.size else (0, 0)
    return np.array([low, mean if mean > low else low + 1])


class DistanceSpace(Space):
    """A copy scores 1 and an average pair 0, as under the centred cosine, so that weights mean the same."""

    def __init__(self, matrix: Floats, distance: Distance, scale: Floats) -> None:
        super().__init__(matrix)
        self.distance, self.scale = distance, scale

    def subset(self, rows: Rows | slice) -> Self:
        return type(self)(self.take(rows), self.distance, self.scale)

    def comparable(self, examples: Matrix) -> Floats:
        """Feedback subtracts vectors, and a histogram has no negative bins."""
        examples = np.asarray(examples, np.float32)
        return examples.clip(0) if self.distance.histograms_only else examples

    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Scores:
        raw = np.stack([self.distance(example, self.matrix, rows) for example in self.comparable(examples)])
        low, mean = self.scale
        return np.clip((mean - raw) / (mean - low), WORST_SCORE, -WORST_SCORE)


@dataclass
class PivotShortlist:
    """Serves a search by one part alone, and keeps count of what it did."""

    key: str
    index: MetricIndex
    is_faster: Callable[[int, float], bool]
    """Than a scan, given the number of results and the share of the rows that is allowed."""
    depth: int | None = None
    """For a run: always use the index, and miss exactly what a search for this many results would."""
    shares: list[float] = field(default_factory=list)
    """For each query that the index answered, its distance computations as a share of a scan's."""
    scan_was_faster: bool = False

    def __call__(self, search: Search, queries: Sequence[Query], top: int) -> Sequence[Rows] | None:
        space, size = search.corpus.spaces[self.key], len(search.corpus)
        alone = [key for key, weight in search.weights.items() if weight] == [self.key]
        if not alone or any(len(query.vectors[self.key]) != 1 for query in queries):
            return None
        searched = size if search.allowed is None else max(1, int(np.count_nonzero(search.allowed)))
        if self.depth is None and not self.is_faster(top, searched / size):
            self.scan_was_faster = True
            return None
        assert isinstance(space, DistanceSpace)
        vectors = (space.comparable(query.vectors[self.key])[0] for query in queries)
        return [self._rows(vector, top, search, searched) for vector in vectors]

    def _rows(self, vector: Floats, top: int, search: Search, searched: int) -> Rows:
        head = self.index.nearest(vector, min(top, self.depth or top), search.allowed)
        self.shares.append(head.computations / searched)
        if top <= (self.depth or top) or not len(head.positions):
            return head.positions
        wide = self.index.nearest(vector, top, search.allowed)
        return np.union1d(head.positions, wide.positions[wide.distances >= head.distances[-1]])
