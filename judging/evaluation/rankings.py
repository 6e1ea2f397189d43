"""Many queries' ranked labels: the one input that every measure takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

RELEVANT, NOT_RELEVANT = 1, 0
UNJUDGED = -1  # in the pool, without a label
UNPOOLED = -2
NOTHING = -3  # pads the end of a short ranking; above the last result it is the same as UNPOOLED
IGNORED = -4  # taken out of the ranking before anything is counted


@dataclass(frozen=True)
class Rankings:
    """Only pooled results are kept, as three parallel arrays sorted by query and then by rank."""

    query: np.ndarray
    rank: np.ndarray  # starts at 1
    label: np.ndarray
    retrieved: np.ndarray  # (queries,) the length of each ranking
    grades: np.ndarray  # the labels in use, descending, none negative
    grade_counts: np.ndarray  # (queries, grades) judged items of each grade, retrieved or not
    depth: int
    level: int = 1  # the lowest label that counts as relevant
    most_relevant: int = 0  # MPEG-7's GTM, where these queries are part of a larger set
    own_left_out: np.ndarray | bool = False

    @classmethod
    def of(
        cls,
        labels: ArrayLike,
        relevant: ArrayLike,
        not_relevant: ArrayLike = 0,
        *,
        most_relevant: int = 0,
        own_left_out: ArrayLike = False,
    ) -> "Rankings":
        """From a (queries, depth) matrix of this module's codes, and label counts: one, or one per query."""
        labels = np.asarray(labels, dtype=np.int8)
        grade_counts = np.empty((len(labels), 2), dtype=np.int64)
        grade_counts[:, 0], grade_counts[:, 1] = relevant, not_relevant
        rankings = cls.graded(labels, grade_counts)
        return replace(rankings, most_relevant=most_relevant, own_left_out=np.asarray(own_left_out))

    @classmethod
    def graded(cls, labels: np.ndarray, grade_counts: np.ndarray, level: int = 1) -> "Rankings":
        """From a (queries, depth) matrix of grades and codes, and each grade's count, highest first."""
        if labels.min(initial=0) == IGNORED:
            ignored = labels == IGNORED
            order = np.argsort(ignored, axis=1, kind="stable")
            labels = np.take_along_axis(np.where(ignored, NOTHING, labels), order, axis=1)
        count, depth = labels.shape
        ranks, pooled = np.arange(1, depth + 1, dtype=np.int32), labels >= UNJUDGED
        every = np.repeat(np.arange(count), depth), np.tile(ranks, count), labels.ravel()
        if pooled.all():
            (query, rank, label), retrieved = every, np.full(count, depth)
        else:
            query, rank, label = (part[pooled.ravel()] for part in every)
            retrieved = ((labels != NOTHING) * ranks).max(axis=1, initial=0).astype(np.int64)
        grades = np.arange(grade_counts.shape[1])[::-1]
        return cls(query, rank, label, retrieved, grades, grade_counts, depth, level)

    def __len__(self) -> int:
        return len(self.retrieved)

    def cut(self, depth: int) -> "Rankings":
        retrieved = np.minimum(self.retrieved, depth)
        return replace(self._only(self.rank <= depth), retrieved=retrieved, depth=depth)

    def condensed(self) -> "Rankings":
        """Without the unjudged results, the others moving up."""
        judged = self._only(self.label >= 0)
        rank = positions(judged.query, len(self))
        return replace(judged, rank=rank, retrieved=np.bincount(judged.query, minlength=len(self)))

    def without_ignored(self) -> "Rankings":
        """The results below an ignored one move up."""
        ignored = self.label == IGNORED
        moved = replace(
            self,
            rank=self.rank - self.running_sum(ignored),
            retrieved=self.retrieved - np.bincount(self.query[ignored], minlength=len(self)),
        )
        return moved._only(~ignored)

    def regraded(self, gains: np.ndarray) -> "Rankings":
        """With `gains[label]` in place of each label."""
        label = np.where(self.label >= 0, gains.take(self.label, mode="clip"), self.label)
        order = np.argsort(-gains[self.grades], kind="stable")
        return replace(
            self, label=label, grades=gains[self.grades][order], grade_counts=self.grade_counts[:, order]
        )

    def _only(self, keep: np.ndarray) -> "Rankings":
        return replace(self, query=self.query[keep], rank=self.rank[keep], label=self.label[keep])

    @cached_property
    def relevant(self) -> np.ndarray:
        return self.grade_counts @ (self.grades >= self.level)

    @cached_property
    def not_relevant(self) -> np.ndarray:
        return self.grade_counts @ (self.grades < self.level)

    @cached_property
    def hits(self) -> np.ndarray:
        """Where the relevant results are in the parallel arrays."""
        return np.flatnonzero(self.label >= self.level)

    @cached_property
    def hit_query(self) -> np.ndarray:
        return self.query[self.hits]

    @cached_property
    def hit_rank(self) -> np.ndarray:
        return self.rank[self.hits]

    @cached_property
    def hit_number(self) -> np.ndarray:
        """1 for a query's first relevant result, 2 for its second, and so on."""
        return positions(self.hit_query, len(self))

    @cached_property
    def hit_precision(self) -> np.ndarray:
        return self.hit_number / self.hit_rank

    @cached_property
    def found(self) -> np.ndarray:
        return np.bincount(self.hit_query, minlength=len(self))

    def found_within(self, ranks: np.ndarray | float) -> np.ndarray:
        """Relevant results down to a rank: one for all queries, or one each."""
        limit = ranks[self.hit_query] if isinstance(ranks, np.ndarray) else ranks
        return self.sum_hits(self.hit_rank <= limit)

    def sum_hits(self, values: np.ndarray) -> np.ndarray:
        """Per query, the sum of a value given for each relevant result."""
        return np.bincount(self.hit_query, values, len(self)).astype(float, copy=False)

    def sum_pooled(self, values: np.ndarray) -> np.ndarray:
        """Per query, the sum of a value given for each pooled result."""
        return np.bincount(self.query, values, len(self)).astype(float, copy=False)

    def running_sum(self, values: np.ndarray) -> np.ndarray:
        """For each pooled result, the sum of `values` from the top of its ranking down to itself."""
        totals = np.concatenate([[0], np.cumsum(values)])
        return totals[1:] - totals[np.searchsorted(self.query, np.arange(len(self)))][self.query]


def positions(sorted_groups: np.ndarray, count: int) -> np.ndarray:
    """Each item's place in its group, from 1. Groups are numbered below `count`."""
    starts = np.searchsorted(sorted_groups, np.arange(count))
    return np.arange(1, len(sorted_groups) + 1) - starts[sorted_groups]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """0 where the denominator is 0, as in trec_eval."""
    top, bottom = np.broadcast_arrays(numerator, denominator)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
