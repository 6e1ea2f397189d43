"""Complete ground truth: whatever is neither positive nor ignored is not relevant."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from judging.evaluation.rankings import IGNORED


class Truth(Protocol):
    @property
    def grades(self) -> np.ndarray:
        """The positive grades in use, descending."""

    @property
    def counts(self) -> np.ndarray:
        """(queries, grades): how many gallery rows have each."""

    @property
    def ignored(self) -> np.ndarray:
        """(queries,): how many gallery rows each ignores."""

    @property
    def own_left_out(self) -> bool: ...

    def labels(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The grade, 0 or IGNORED for each of `rows`: a line for each query, or one line for all of them."""


@dataclass(frozen=True)
class Classes:
    """A row is positive for the queries of its class. Classes are numbered from 0."""

    gallery: np.ndarray
    queries: np.ndarray
    own_rows: np.ndarray | None = None
    """Where the queries are images of the same set, the row of each, or -1 if the gallery lacks it."""

    grades = np.array([1])

    @property
    def own_left_out(self) -> bool:
        return self.own_rows is not None

    @cached_property
    def ignored(self) -> np.ndarray:
        return np.zeros(len(self.queries), int) if self.own_rows is None else 1 * (self.own_rows >= 0)

    @cached_property
    def counts(self) -> np.ndarray:
        sizes = np.bincount(self.gallery, minlength=self.queries.max() + 1)
        return (sizes[self.queries] - self.ignored)[:, None]

    def labels(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        labels = (self.gallery[rows] == self.queries[queries, None]).view(np.int8)
        if self.own_rows is not None:
            labels[rows == self.own_rows[queries, None]] = IGNORED
        return labels


@dataclass(frozen=True)
class Listed:
    """Qrels, as three parallel arrays sorted by query. No pair comes twice."""

    query: np.ndarray
    row: np.ndarray
    label: np.ndarray
    query_count: int
    gallery_size: int
    own_left_out: bool = False

    @cached_property
    def grades(self) -> np.ndarray:
        return np.unique(self.label[self.label > 0])[::-1]

    def _count(self, label: int) -> np.ndarray:
        return np.bincount(self.query[self.label == label], minlength=self.query_count)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array([self._count(grade) for grade in self.grades], int).reshape(-1, self.query_count).T

    @cached_property
    def ignored(self) -> np.ndarray:
        return self._count(IGNORED)

    def labels(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        table = np.zeros((len(queries), self.gallery_size), np.int16)
        for line, start, stop in zip(
            table, *np.searchsorted(self.query, [queries, queries + 1]), strict=True
        ):
            line[self.row[start:stop]] = self.label[start:stop]
        return np.take_along_axis(table, rows, axis=1) if rows.ndim > 1 else table[:, rows]
