"""Qrels and runs: the one reader of each, for the commands and for a study's imports."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cbir_common.errors import InputError
from cbir_common.spreadsheets import quoted
from judging.evaluation.layouts import QRELS, RUN
from judging.evaluation.rankings import IGNORED, Rankings
from judging.evaluation.run_order import Conflict, Order, by_stated_rank, interpreted, ranked
from judging.evaluation.setups import Setup, labels_of
from judging.evaluation.trec_lines import Lines, Source, read_lines

DEFAULT_DEPTH = 1000
HIGHEST_LABEL = 1000


@dataclass(frozen=True)
class Run:
    lines: Lines
    rank: np.ndarray  # of each line, from 1
    lengths: dict[str, int]  # each query's number of results
    conflict: Conflict | None

    @classmethod
    def of(cls, lines: Lines) -> "Run":
        lengths = np.bincount(lines.query).astype(np.int32)
        rank, conflict = ranked(lines, lengths)
        return cls(lines, rank, dict(zip(lines.queries, lengths.tolist(), strict=True)), conflict)

    def by_stated_rank(self) -> "Run":
        """Where the file has no conflict and no ranks, its scores are all that it states."""
        stated = self.lines.stated_rank
        ranks_differ = stated is not None and bool((stated > stated[0]).any() or (stated < stated[0]).any())
        return Run.of(by_stated_rank(self.lines)) if self.conflict or ranks_differ else self

    @property
    def tag(self) -> str:
        return self.lines.tags[-1] if self.lines.tags else ""

    def notices(self, order: Order | None = None) -> Iterator[str]:
        """What a command's user should know of how the file was read."""
        if self.conflict and not order:
            yield f"ordered by score, as in trec_eval, though {self.conflict.example}. See --order."
        if len(self.lines.tags) > 1:
            yield f"queries with different tags are scored as one run: {quoted(self.lines.tags)}"
        if self.lines.repeats:
            yield f"identical repeated lines, counted once: {self.lines.repeats:,}"

    @cached_property
    def results(self) -> pl.DataFrame:
        """line, query, id, value (the score) and rank, with each query's rows in rank order."""
        return self.lines.frame(rank=self.rank)[np.lexsort([self.rank, self.lines.query])]


class Qrels:
    def __init__(self, lines: Lines, setup: Setup | None = None) -> None:
        self.lines, self.unrated, self.setup = lines, lines.unrated, setup
        self.queries = sorted(lines.queries)
        place = {query: row for row, query in enumerate(self.queries)}
        self._row = np.array([place[query] for query in lines.queries])[lines.query]
        self._label = labels_of(lines.value, setup, lines.source)
        self.ignored = int(np.count_nonzero(self._label == IGNORED))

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
        bits = max(len(lines.key).bit_length() + 2, 19)
        self._shift = 64 - bits
        sizes = np.bincount((lines.key >> self._shift).view(np.int64), minlength=2**bits)
        self._occupied, self._starts = sizes > 0, np.cumsum(sizes) - sizes

    @cached_property
    def labels(self) -> pl.DataFrame:
        """line, query, id and label, which is a grade, UNJUDGED or IGNORED."""
        return self.lines.frame(label=self._label).drop("value")

    def for_scoring(self) -> "Qrels":
        """A set-up leaves out the queries that it gives no positive."""
        if not self.setup:
            return self
        if not (keep := np.isin(self._row, self._row[self._label > 0])).any():
            raise InputError(f"No query of {self.lines.source} has a positive in the {self.setup} set-up.")
        return Qrels(self.lines.only(keep), self.setup)

    def results_of(self, run: Run) -> pl.DataFrame:
        """`run.results` without the ignored images."""
        if not self.ignored:
            return run.results
        ignored = self.labels.filter(pl.col("label") == IGNORED)
        kept = run.results.join(ignored, on=["query", "id"], how="anti", maintain_order="left")
        return kept.with_columns(pl.col("rank").rank("ordinal").over("query").cast(pl.Int32))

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
        rankings = Rankings(*pooled, retrieved, self._grades, self._grade_counts, DEFAULT_DEPTH, level)
        return rankings.without_ignored() if self.ignored else rankings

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


def read_qrels(
    file: Source,
    source: str = "",
    limit: int | None = None,
    topic: str | None = None,
    setup: Setup | None = None,
) -> Qrels:
    """TREC lines, a table or JSON, plain or gzip; or a dictionary or data frame. `source` is for messages.

    `limit` is in unpacked bytes. With `topic`, even an empty one, the labels belong to topics: a column of
    topics goes before one of queries, and `topic` serves the rows that have neither.
    """
    lines = read_lines(file, source or str(file), QRELS if topic is None else QRELS.by_topic(topic), limit)
    bad = (lines.value != np.floor(lines.value)) | (lines.value > HIGHEST_LABEL)
    if bad.any():
        row = int(bad.argmax())
        raise lines.error(row, f"the label {lines.value[row]:g} is not a whole number up to {HIGHEST_LABEL}.")
    return Qrels(lines, setup)


def read_run(file: Source, source: str = "", limit: int | None = None, order: Order | None = None) -> Run:
    """Takes what `read_qrels` takes. Without `order`, the scores decide, unless they reverse the ranks."""
    run = Run.of(interpreted(read_lines(file, source or str(file), RUN, limit)))
    if order is None and run.conflict and run.conflict.reversed:
        raise InputError(
            f"The scores in {run.lines.source} may be distances: {run.conflict.example}. Give --order rank "
            "to keep the file's ranking, or --order score to put high scores first, as trec_eval does."
        )
    return run.by_stated_rank() if order == "rank" else run
