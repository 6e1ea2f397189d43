"""Ranking a corpus: the weighted sum of its descriptors' similarities to a query."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from retrieval.engine.descriptors.base import Features
from retrieval.engine.spaces import Matrix, Rows, Similarities, Space
from retrieval.engine.storage import Arrays

SCAN_ERROR = 2e-5
"""More than single precision can move a score, so a scan's shortlist holds all of the true top."""
DECIMALS = 9
"""Scores are rounded to this, so that equal vectors tie whatever order their terms were added in."""
_SCORES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Query:
    vectors: Mapping[str, Matrix]
    """By descriptor, one row per example. An image scores its mean similarity to the examples."""
    features: Mapping[str, Sequence[Features]] = field(default_factory=dict)
    """By extractor, one entry per example, for a re-ranking that needs more than vectors."""
    rows: tuple[int, ...] = ()
    """The examples that are images of the corpus."""


class Ranking(NamedTuple):
    rows: Rows
    scores: Similarities


def _no_features(extractor: str, ids: ArrayLike) -> Sequence[Features]:
    raise LookupError(f"this corpus was opened without the features of {extractor}")


@dataclass(frozen=True)
class Corpus:
    """Images as rows 0 to n − 1, in ascending order of id and alike in every space."""

    ids: NDArray[np.int64]
    spaces: Mapping[str, Space]
    features: Callable[[str, ArrayLike], Sequence[Features]] = _no_features

    def __len__(self) -> int:
        return len(self.ids)

    def mask(self, ids: ArrayLike) -> NDArray[np.bool_]:
        return np.isin(self.ids, np.asarray(ids, np.int64))

    def rows_of(self, ids: ArrayLike) -> Rows:
        """In the order given, leaving out ids that the corpus does not hold."""
        ids = np.asarray(ids, np.int64)
        rows = self.ids.searchsorted(ids)
        inside = rows < len(self)
        return rows[inside][self.ids[rows[inside]] == ids[inside]]

    def query(self, rows: Rows | Sequence[int]) -> Query:
        rows = np.asarray(rows)
        vectors = {key: space.take(rows) for key, space in self.spaces.items()}
        return Query(vectors, rows=tuple(rows.tolist()))


def aligned(spaces: Mapping[str, tuple[NDArray[np.int64], Space]]) -> Corpus:
    """The images that every space holds. Indexes grow at the end, so this seldom has to copy."""
    shared = min((ids for ids, _ in spaces.values()), key=len)
    count = len(shared)
    ascending = bool(np.all(shared[1:] > shared[:-1]))
    if ascending and all(np.array_equal(ids[:count], shared) for ids, _ in spaces.values()):
        cut = {key: s if len(s) == count else s.subset(slice(count)) for key, (_, s) in spaces.items()}
        return Corpus(shared, cut)
    shared = reduce(np.intersect1d, (ids for ids, _ in spaces.values()), shared)
    rows = {key: np.intersect1d(ids, shared, return_indices=True)[1] for key, (ids, _) in spaces.items()}
    return Corpus(shared, {key: space.subset(rows[key]) for key, (_, space) in spaces.items()})


Shortlist = Callable[["Search", Sequence[Query], int], Sequence[Rows] | None]
"""For each query, the allowed rows that may be among its best. None leaves the work to a scan."""


@dataclass(frozen=True)
class Search:
    corpus: Corpus
    weights: Mapping[str, float]
    allowed: NDArray[np.bool_] | None = None
    shortlist: Shortlist | None = None
    prepared: Arrays | None = None
    """What the re-ranking in use has stored for this corpus and these weights."""

    def rank(self, queries: Sequence[Query], top: int) -> list[Ranking]:
        """The best allowed rows for each query. Equal scores come in order of row."""
        shortlists = self.shortlist(self, queries, top) if self.shortlist else None
        if shortlists is not None:
            pairs = zip(queries, shortlists, strict=True)
            return [ordered(rows, self.scores(query, rows), top) for query, rows in pairs]
        step = int(np.clip(_SCORES_AT_ONCE // max(len(self.corpus), 1), 1, 64))
        blocks = (queries[start : start + step] for start in range(0, len(queries), step))
        return [ranking for block in blocks for ranking in self._scan(block, top)]

    def _scan(self, queries: Sequence[Query], top: int) -> list[Ranking]:
        rows = np.arange(len(self.corpus)) if self.allowed is None else np.flatnonzero(self.allowed)
        if len(rows) > max(top * len(queries), len(self.corpus) // 8):
            rough = self._fused(queries, None)
            rough = rough if self.allowed is None else rough[:, rows]
            floors = np.partition(rough, -top, axis=1)[:, -top, None] - SCAN_ERROR
            rows = rows[(rough >= floors).any(axis=0)]
        return [ordered(rows, scores, top) for scores in self._fused(queries, rows)]

    def _fused(self, queries: Sequence[Query], rows: Rows | None) -> Similarities:
        terms = (
            float(weight) * self.corpus.spaces[key].mean_similarities([q.vectors[key] for q in queries], rows)
            for key, weight in self.weights.items()
            if weight
        )
        return reduce(np.add, terms)

    def scores(self, query: Query, rows: Rows | None = None) -> Similarities:
        """Of the given rows or of all, allowed or not."""
        return self._fused([query], rows)[0]

    def similarities(self, query: Query, rows: Rows | None = None) -> dict[str, Similarities]:
        spaces = self.corpus.spaces
        return {key: spaces[key].mean_similarities([query.vectors[key]], rows)[0] for key in self.weights}

    def shares(self, query: Query, rows: Rows) -> dict[str, Similarities]:
        """How much each descriptor adds to a score. One that takes away from it has no share."""
        similarities = self.similarities(query, rows)
        added = {key: (weight * similarities[key]).clip(0) for key, weight in self.weights.items()}
        total = np.maximum(reduce(np.add, added.values()), 1e-30)
        return {key: part / total for key, part in added.items()}

    def best(self, scores: Similarities, top: int) -> Ranking:
        """The ranking of the allowed rows by scores of one's own, given for all rows."""
        rows = np.arange(len(scores)) if self.allowed is None else np.flatnonzero(self.allowed)
        return ordered(rows, scores[rows], top)

    def neighbours(
        self, count: int, of: range | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Rows and scores of the nearest others, allowed or not, of some images or of all."""
        of = range(len(self.corpus)) if of is None else of
        count = min(count, len(self.corpus) - 1)
        whole = replace(self, allowed=None)
        rows, scores = np.empty((len(of), count), np.int32), np.empty((len(of), count), np.float32)
        for start in range(0, len(of), 1024):
            rankings = whole.rank([self.corpus.query([row]) for row in of[start : start + 1024]], count + 1)
            for place, ranking in enumerate(rankings, start):
                others = np.flatnonzero(ranking.rows != of[place])[:count]
                rows[place], scores[place] = ranking.rows[others], ranking.scores[others]
        return rows, scores


def ordered(rows: Rows, scores: Similarities, top: int) -> Ranking:
    scores = np.asarray(scores, np.float64).round(DECIMALS)
    if len(rows) > top:
        kept = scores >= np.partition(scores, -top)[-top]
        rows, scores = rows[kept], scores[kept]
    order = np.lexsort((rows, -scores))[:top]
    return Ranking(rows[order], scores[order])
