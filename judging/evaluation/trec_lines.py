"""A run or label file in any of its forms, as a query, an id and a number per line."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import polars as pl

from cbir_common.errors import InputError
from judging.evaluation import trec_text
from judging.evaluation.layouts import Layout, Origin, Part
from judging.evaluation.trec_objects import read_object
from judging.evaluation.trec_tables import JSON_OPENING, read_json, read_spreadsheet

BLOCK_BYTES = 4 << 20
LINE_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"

Source = Any  # a path, a binary file, or what `read_object` takes


@dataclass(frozen=True)
class Lines:
    """A file's lines as parallel columns. No (query, id) is in it twice."""

    origin: Origin
    tags: list[str]  # in order of appearance; no query has two
    iterations: dict[str, str]  # each query's second field in TREC qrels, which trec_eval ignores
    queries: list[str]  # in order of appearance
    query: np.ndarray  # places in `queries`
    id: pl.Series
    value: np.ndarray
    key: np.ndarray  # a hash of query and id
    line: pl.Series
    stated_rank: np.ndarray | None  # NaN where it is not a number
    unrated: int  # rows without a label, which are left out
    repeats: int = 0  # identical rows, which are left out

    @property
    def source(self) -> str:
        return self.origin.source

    def error(self, row: int, cause: str) -> InputError:
        return self.error_at(self.line[row], cause)

    def error_at(self, line: int, cause: str) -> InputError:
        return self.origin.error(line, cause)

    def frame(self, **more: np.ndarray) -> pl.DataFrame:
        query = pl.Series(self.queries).gather(self.query)
        return pl.DataFrame({"line": self.line, "query": query, "id": self.id, "value": self.value, **more})

    def only(self, keep: np.ndarray) -> "Lines":
        used, query = np.unique(self.query[keep], return_inverse=True)
        return replace(
            self,
            queries=[self.queries[place] for place in used],
            query=query.astype(np.int32),
            id=self.id.filter(keep),
            value=self.value[keep],
            key=self.key[keep],
            line=self.line.filter(keep),
            stated_rank=None if self.stated_rank is None else self.stated_rank[keep],
        )


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def read_lines(file: Source, source: str, layout: Layout, limit: int | None) -> Lines:
    codes: dict[str, int] = {}
    tag_of: dict[str, str] = {}
    iterations: dict[str, str] = {}
    columns, numbers, ranks, unrated = [], [], [], 0
    if is_path(file) or hasattr(file, "read"):
        parts = _parts(_blocks(Path(file) if is_path(file) else file, source, limit), source, layout)
    else:
        parts = [read_object(file, source, layout)]
    for part in parts:
        rows, unrated = part.rows, unrated + part.unrated
        if len(rows):
            stretches = _Stretches(rows)
            numbers += [codes.setdefault(name, len(codes)) for name in stretches.queries]
            columns.append(
                (stretches.lengths, stretches.keys(), rows["value"].to_numpy(), rows["image"], rows["line"])
            )
            ranks += [rows["rank"].to_numpy()] if "rank" in rows else []
            if "tag" in rows:
                _note_tags(part.origin, stretches, tag_of)
            if "0" in rows:
                iterations.update(zip(stretches.queries, stretches.firsts("0"), strict=True))
    if not columns:
        lack = f"holds no labels: {unrated:,} rows are not rated" if unrated else "is empty"
        raise InputError(f"{source} {lack}. Expected are {layout.advice}.")
    lengths, key, value, ids, line = zip(*columns, strict=True)
    columns.clear()
    lines = Lines(
        part.origin,
        list(dict.fromkeys(tag_of.values())),
        iterations,
        list(codes),
        np.repeat(np.array(numbers, dtype=np.int32), np.concatenate(lengths)),
        pl.concat(ids),
        np.concatenate(value),
        np.concatenate(key),
        pl.concat(line),
        np.concatenate(ranks) if ranks else None,
        unrated,
    )
    del key, value, ranks
    return _without_repeats(lines, layout)


class _Stretches:
    """Rows that follow each other with one query and one tag. A query's lines mostly come in one stretch."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.tags_differ = "tag" in rows and bool(rows["tag"].ne_missing(rows["tag"][0]).any())
        runs = (rows["query", "tag"].to_struct() if self.tags_differ else rows["query"]).rle().struct.unnest()
        self.lengths = runs["len"].to_numpy().astype(np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.queries = runs["value"].struct["query"] if self.tags_differ else runs["value"]

    def firsts(self, column: str) -> list[Any]:
        if column == "tag" and not self.tags_differ:
            return [self.rows["tag"][0]] * len(self.starts)
        return self.rows[column].gather(self.starts).to_list()

    def keys(self) -> np.ndarray:
        keys = np.repeat(self.queries.hash(1).to_numpy(), self.lengths)
        keys ^= self.rows["image"].hash(2).to_numpy()
        return keys


def _note_tags(origin: Origin, stretches: _Stretches, tag_of: dict[str, str]) -> None:
    for start, query, tag in zip(stretches.starts, stretches.queries, stretches.firsts("tag"), strict=True):
        if tag and tag_of.setdefault(query, tag) != tag:
            runs = f"the run “{tag[:80]}” answers the query “{query}” after the run “{tag_of[query][:80]}”"
            line = stretches.rows["line"][int(start)]
            raise origin.error(line, f"{runs}. Put each run in a file of its own.")


def _without_repeats(lines: Lines, layout: Layout) -> Lines:
    keys = np.sort(lines.key)
    if not (keys[1:] == keys[:-1]).any():
        return lines
    stated = lines.stated_rank
    rows = lines.frame(rank=lines.value if stated is None else stated)
    kept = rows.select(pl.struct("query", "id", "value", "rank").is_first_distinct()).to_series()
    for line, query, name, *_ in (
        rows.filter(kept).filter(~pl.struct("query", "id").is_first_distinct()).head(1).rows()
    ):
        other = layout.value if stated is None else f"rank or {layout.value}"
        raise lines.error_at(
            line, f"“{name}” is listed a second time for the query “{query}”, with another {other}."
        )
    return replace(lines.only(kept.to_numpy()), repeats=int((~kept).sum()))


def _parts(blocks: Iterator[bytes], source: str, layout: Layout) -> Iterable[Part]:
    opening = next(blocks, b"")
    if JSON_OPENING.match(opening):
        return [read_json(b"".join([opening, *blocks]), source, layout)]
    form, certain = trec_text.form_of(opening, layout)
    if not certain:
        opening = b"".join([opening, *blocks])
        if table := read_spreadsheet(opening, source, layout):
            return [table]
    # If it is not certain, it has a bad line, which is named there.
    return trec_text.parts(chain([opening], blocks), Origin(source, form), layout)


def _blocks(file: Path | IO[bytes], source: str, limit: int | None) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, which keeps the peak of memory low. JSON is cut anywhere."""
    size, is_json = 0, False
    try:
        with (
            file.open("rb") if isinstance(file, Path) else io.BufferedReader(cast(io.RawIOBase, file)) as raw
        ):
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
            while block := stream.read(BLOCK_BYTES):
                is_json = is_json if size else bool(JSON_OPENING.match(block))
                rest = stream.readline(LINE_BYTES)
                size += len(block) + len(rest)
                if limit and size > limit:
                    raise InputError(
                        f"{source} holds more than {limit >> 20} MB of text, which is the limit."
                    )
                if len(rest) == LINE_BYTES and not is_json:
                    raise InputError(f"{source} has a line of over {LINE_BYTES:,} bytes. Is it a text file?")
                yield block + rest
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
