"""A distance as one part of a method: its vectors, and the shortlist that a metric index makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cbir_common.errors import InputError
from retrieval.engine.metric import scan
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Matrix, Rows, Similarities, Space

NEIGHBOURS = 10
"""A range query is taken to cost as much as a search for this many."""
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

    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Similarities:
        raw = np.stack([self.distance(example, self.matrix, rows) for example in self.comparable(examples)])
        low, mean = self.scale
        return np.clip((mean - raw) / (mean - low), WORST_SCORE, -WORST_SCORE)


def plain_query(search: Search, query: Query) -> tuple[DistanceSpace, Floats] | None:
    """The space and the query's vector, where one example is compared under one distance."""
    key, *others = (key for key, weight in search.weights.items() if weight)
    space = search.corpus.spaces[key]
    if others or not isinstance(space, DistanceSpace) or len(query.vectors[key]) != 1:
        return None
    return space, space.comparable(query.vectors[key])[0]


def raw_distances(search: Search, query: Query, rows: Rows) -> list[float] | list[None]:
    if not (plain := plain_query(search, query)):
        return [None] * len(rows)
    space, vector = plain
    return space.distance(vector, space.matrix, rows).tolist()


def rows_within(search: Search, query: Query, radius: float) -> Rows:
    """A range query: the rows, allowed or not, whose raw distance is at most `radius`."""
    if not (plain := plain_query(search, query)):
        raise InputError(
            "A radius needs one query picture and a method of one distance, such as rgb@jeffrey."
        )
    space, vector = plain
    found = search.shortlist.within(vector, radius) if isinstance(search.shortlist, PivotShortlist) else None
    return (found or scan.within(space.distance, space.matrix, vector, radius)).positions


@dataclass
class PivotShortlist:
    """Serves a search by one part alone, and keeps count of what it did."""

    index: MetricIndex
    is_faster: Callable[[int, float], bool]
    """Than a scan, given the number of results and the share of the rows that is allowed."""
    depth: int | None = None
    """For a run: always use the index, and miss exactly what a search for this many results would."""
    shares: list[float] = field(default_factory=list)
    """For each query that the index answered, its distance computations as a share of a scan's."""
    scan_was_faster: bool = False
    ranged: bool = False

    def __call__(self, search: Search, queries: Sequence[Query], top: int) -> Sequence[Rows] | None:
        vectors = [plain[1] for query in queries if (plain := plain_query(search, query))]
        if len(vectors) < len(queries):
            return None
        size = len(search.corpus)
        searched = size if search.allowed is None else max(1, int(np.count_nonzero(search.allowed)))
        if self.depth is None and not self.is_faster(top, searched / size):
            self.scan_was_faster = True
            return None
        return [self._rows(vector, top, search, searched) for vector in vectors]

    def within(self, vector: Floats, radius: float) -> scan.Answer | None:
        """None leaves the work to a scan."""
        if not self.is_faster(NEIGHBOURS, 1):
            self.scan_was_faster = True
            return None
        answer = self.index.within(vector, radius)
        self.shares.append(answer.computations / len(self.index.table))
        self.ranged = True
        return answer

    def _rows(self, vector: Floats, top: int, search: Search, searched: int) -> Rows:
        head = self.index.nearest(vector, min(top, self.depth or top), search.allowed)
        self.shares.append(head.computations / searched)
        if top <= (self.depth or top) or not len(head.positions):
            return head.positions
        wide = self.index.nearest(vector, top, search.allowed)
        return np.union1d(head.positions, wide.positions[wide.distances >= head.distances[-1]])
