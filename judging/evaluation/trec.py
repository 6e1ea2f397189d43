"""Qrels and runs as trec_eval reads them, and the one step that ranks a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from judging.evaluation.rankings import UNJUDGED, Rankings, positions
from judging.evaluation.trec_lines import QRELS, RUN, Layout, read_lines
from retrieval.errors import InputError
from retrieval.tables import line_error

DEFAULT_DEPTH = 1000
HIGHEST_LABEL = 1000


@dataclass(frozen=True)
class Run:
    source: str
    tag: str
    results: (
        pl.DataFrame
    )  # line, query, id, value (the score), key, rank; each query's rows are in rank order

    @cached_property
    def lengths(self) -> dict[str, int]:
        """Each query's number of results."""
        return dict(self.results["query"].rle().struct.unnest().select("value", "len").iter_rows())


@dataclass(frozen=True)
class Qrels:
    source: str
    labels: pl.DataFrame  # line, query, id, key, label, row (the query's place in `queries`)
    queries: list[str]
    grades: np.ndarray
    grade_counts: np.ndarray

    def rankings(self, run: Run, level: int = 1) -> Rankings:
        """One ranking for each of `queries`; an empty one where the run does not answer it."""
        retrieved = np.array([run.lengths.get(query, 0) for query in self.queries])
        if not retrieved.any():
            raise InputError(
                f"{run.source} and {self.source} have no topic in common: the run has "
                f"“{next(iter(run.lengths))}” and the qrels have “{self.queries[0]}”, for example."
            )
        # Joining on the hash is several times faster than on two strings, which then confirm the few matches.
        pooled = (
            run.results.join(self.labels, on="key")
            .filter(pl.col("id") == pl.col("id_right"), pl.col("query") == pl.col("query_right"))
            .select("row", "rank", "label")
        )
        query, rank, label = (column.to_numpy().astype(np.int64) for column in pooled)
        order = np.argsort((query << 32) + rank)
        counts = self.grades, self.grade_counts
        return Rankings(query[order], rank[order], label[order], retrieved, *counts, DEFAULT_DEPTH, level)


def read_qrels(file: Path | IO[bytes], source: str = "", limit: int | None = None) -> Qrels:
    """Plain or gzip, TREC lines or CSV. `source` names the file in messages."""
    source = source or str(file)
    lines, _ = _read(file, source, QRELS, limit)
    value = pl.col("value")
    for bad in lines.filter((value != value.floor()) | (value > HIGHEST_LABEL)).head(1).to_dicts():
        cause = f"the label {bad['value']:g} is not a whole number up to {HIGHEST_LABEL}."
        raise line_error(source, bad["line"], cause)
    queries = lines["query"].unique().sort()
    label = value.clip(UNJUDGED).cast(pl.Int64)
    labels = lines.with_columns(label=label, row=pl.col("query").cast(pl.Enum(queries)).to_physical())
    judged = labels.filter(pl.col("label") >= 0)
    negated, column = np.unique(-judged["label"].to_numpy(), return_inverse=True)
    grade_counts = np.zeros((len(queries), len(negated)), dtype=np.int64)
    np.add.at(grade_counts, (judged["row"].to_numpy(), column), 1)
    return Qrels(source, labels.drop("value"), queries.to_list(), -negated, grade_counts)


def read_run(file: Path | IO[bytes], source: str = "", limit: int | None = None) -> Run:
    """Plain or gzip, TREC lines or CSV. `source` names the file in messages."""
    source = source or str(file)
    lines, tag = _read(file, source, RUN, limit)
    return Run(source, tag, _ranked(lines))


def _read(file: Path | IO[bytes], source: str, layout: Layout, limit: int | None) -> tuple[pl.DataFrame, str]:
    try:
        with file.open("rb") if isinstance(file, Path) else file as opened:
            lines, tag = read_lines(opened, source, layout, limit)
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.") from None
    if lines.is_empty():
        raise InputError(f"{source} is empty: lines of “{' '.join(layout.fields)}” are expected.")
    lines = lines.with_columns(key=pl.col("query").hash(1) ^ pl.col("id").hash(2))
    keys = np.sort(lines["key"].to_numpy())
    if (keys[1:] == keys[:-1]).any():
        for again in lines.filter(~pl.struct("query", "id").is_first_distinct()).head(1).to_dicts():
            cause = f"“{again['id']}” is listed a second time for the query “{again['query']}”."
            raise line_error(source, again["line"], cause)
    return lines, tag


def _ranked(lines: pl.DataFrame) -> pl.DataFrame:
    """By score, then by id, both descending. Most files are in that order already, but for their ties."""
    stretches = lines["query"].rle().struct.unnest()
    first_seen = pl.Enum(stretches["value"].unique(maintain_order=True))
    query = np.repeat(
        stretches["value"].cast(first_seen).to_physical().to_numpy(), stretches["len"].to_numpy()
    )
    score = lines["value"].to_numpy()
    order = None
    if len(stretches) > len(first_seen.categories) or ((score[1:] > score[:-1]) & _same(query)).any():
        order = np.argsort(-score)
        order = order[np.argsort(query[order], kind="stable")]
        query, score = query[order], score[order]
    tied = _same(query) & _same(score)
    if tied.any():
        order = np.arange(len(lines)) if order is None else order
        follows = np.concatenate([[False], tied])
        places = np.flatnonzero(follows | np.concatenate([tied, [False]]))
        rows = order[places]
        ties = pl.DataFrame({"tie": np.cumsum(~follows[places]), "id": lines["id"].gather(rows), "row": rows})
        order[places] = ties.sort("tie", "id", descending=[False, True])["row"].to_numpy()
    rank = positions(query, len(first_seen.categories)).astype(np.int32)
    return (lines if order is None else lines[order]).with_columns(rank=pl.Series(rank))


def _same(values: np.ndarray) -> np.ndarray:
    return values[1:] == values[:-1]
