"""Qrels and runs as trec_eval reads them, and the one step that ranks a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from judging.evaluation.rankings import UNJUDGED, Rankings
from judging.evaluation.trec_lines import QRELS, RUN, Lines, read_lines
from retrieval.errors import InputError

DEFAULT_DEPTH = 1000
HIGHEST_LABEL = 1000


@dataclass(frozen=True)
class Run:
    lines: Lines
    rank: np.ndarray  # of each line, from 1
    lengths: dict[str, int]  # each query's number of results

    @property
    def tag(self) -> str:
        return self.lines.tag

    @cached_property
    def results(self) -> pl.DataFrame:
        """line, query, id, value (the score) and rank, with each query's rows in rank order."""
        return self.lines.frame(rank=self.rank)[np.lexsort([self.rank, self.lines.query])]


class Qrels:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.queries = sorted(lines.queries)
        place = {query: row for row, query in enumerate(self.queries)}
        self._row = np.array([place[query] for query in lines.queries])[lines.query]
        self._label = np.maximum(lines.value, UNJUDGED).astype(np.int64)

        judged = self._label >= 0
        self._grades = np.flatnonzero(np.bincount(self._label[judged]))[::-1]
        self._grade_counts = np.zeros((len(self.queries), len(self._grades)), dtype=np.int64)
        np.add.at(
            self._grade_counts, (self._row[judged], np.searchsorted(-self._grades, -self._label[judged])), 1
        )

        # A hash table that all runs share: for the top bits of a key, where such keys start once sorted.
        self._ids = lines.id.rechunk()
        self._by_key = np.argsort(lines.key)
        self._keys = np.append(lines.key[self._by_key], np.iinfo(np.uint64).max)
        bits = len(lines.key).bit_length() + 2
        self._shift = 64 - bits
        sizes = np.bincount((lines.key >> self._shift).view(np.int64), minlength=2**bits)
        self._occupied, self._starts = sizes > 0, np.cumsum(sizes) - sizes

    @cached_property
    def labels(self) -> pl.DataFrame:
        """line, query, id and label."""
        return self.lines.frame(label=self._label).drop("value")

    def rankings(self, run: Run, level: int = 1) -> Rankings:
        """One ranking for each of `queries`; an empty one where the run does not answer it."""
        retrieved = np.array([run.lengths.get(query, 0) for query in self.queries])
        if not retrieved.any():
            raise InputError(
                f"{run.lines.source} and {self.lines.source} have no topic in common: the run has "
                f"“{run.lines.queries[0]}” and the qrels have “{self.queries[0]}”, for example."
            )
        results, labels = self._matches(run.lines)
        order = np.argsort((self._row[labels] << 32) + run.rank[results], kind="stable")
        results, labels = results[order], labels[order]
        pooled = self._row[labels], run.rank[results].astype(np.int64), self._label[labels]
        return Rankings(*pooled, retrieved, self._grades, self._grade_counts, DEFAULT_DEPTH, level)

    def _matches(self, run: Lines) -> tuple[np.ndarray, np.ndarray]:
        """The run's lines that have a label, and those labels' lines."""
        buckets = (run.key >> self._shift).view(np.int64)
        results = np.flatnonzero(self._occupied[buckets])
        keys, places = run.key[results], self._starts[buckets[results]]
        behind = np.arange(len(keys))
        while len(behind := behind[self._keys[places[behind]] < keys[behind]]):
            places[behind] += 1
        found = self._keys[places] == keys
        results, labels = results[found], self._by_key[places[found]]
        confirmed = (run.id.gather(results) == self._ids.gather(labels)).to_numpy()
        return results[confirmed], labels[confirmed]


def read_qrels(file: Path | IO[bytes], source: str = "", limit: int | None = None) -> Qrels:
    """Plain or gzip, TREC lines or CSV. `source` names the file in messages; `limit` is in unpacked bytes."""
    lines = read_lines(file, source or str(file), QRELS, limit)
    bad = (lines.value != np.floor(lines.value)) | (lines.value > HIGHEST_LABEL)
    if bad.any():
        row = int(bad.argmax())
        raise lines.error(row, f"the label {lines.value[row]:g} is not a whole number up to {HIGHEST_LABEL}.")
    return Qrels(lines)


def read_run(file: Path | IO[bytes], source: str = "", limit: int | None = None) -> Run:
    """Takes what `read_qrels` takes."""
    lines = read_lines(file, source or str(file), RUN, limit)
    lengths = np.bincount(lines.query).astype(np.int32)
    return Run(lines, _ranks(lines, lengths), dict(zip(lines.queries, lengths.tolist(), strict=True)))


def _ranks(lines: Lines, lengths: np.ndarray) -> np.ndarray:
    """By score, then by id, both descending. Most files are in that order already, but for their ties."""
    query, score = lines.query, lines.value
    order: np.ndarray = np.arange(len(query), dtype=np.int32)
    in_order = order + 1 - np.repeat(np.cumsum(lengths, dtype=np.int32) - lengths, lengths)
    if (query[1:] < query[:-1]).any() or ((score[1:] > score[:-1]) & _same(query)).any():
        order = np.argsort(-score)
        # NumPy sorts integers of up to 16 bits by radix.
        order = order[np.argsort(query.astype(np.min_scalar_type(len(lengths)))[order], kind="stable")]
        query, score = query[order], score[order]
    tied = _same(query) & _same(score)
    if tied.any():
        follows = np.concatenate([[False], tied])
        places = np.flatnonzero(follows | np.concatenate([tied, [False]]))
        rows = order[places]
        by_id = lines.id.gather(rows).arg_sort(descending=True).to_numpy()
        ties = np.cumsum(~follows[places])[by_id]
        order[places] = rows[by_id[np.sort((ties << 32) + np.arange(len(rows))) & 0xFFFFFFFF]]
    rank = np.empty_like(in_order)
    rank[order] = in_order
    return rank


def _same(values: np.ndarray) -> np.ndarray:
    return values[1:] == values[:-1]
