"""Splitting TREC files into a query, an id and a number per line, as fast as Polars reads CSV."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote

import numpy as np
import polars as pl

from retrieval.errors import InputError
from retrieval.tables import NoHeaderError, decode_text, line_error, read_table

BLOCK_BYTES = 4 << 20
LINE_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
QUERY_HEADINGS = ("query id", "qid", "topic", "topic id")
ID_HEADINGS = ("image", "image id", "doc id", "docno", "document", "document id", "doc", "corpus id", "file")
LABEL_HEADINGS = ("relevance", "relevant", "rel", "judgment", "judgement", "verdict", "grade", "score")


@dataclass(frozen=True)
class Layout:
    fields: tuple[str, ...]
    value: str
    value_headings: tuple[str, ...]
    open_ended: bool  # trec_eval ignores whatever follows a run's sixth field


RUN = Layout(("query", "Q0", "id", "rank", "score", "tag"), "score", ("sim", "similarity"), open_ended=True)
QRELS = Layout(("query", "0", "id", "label"), "label", LABEL_HEADINGS, open_ended=False)


@dataclass(frozen=True)
class Lines:
    """A file's lines as parallel columns. No (query, id) is in it twice."""

    source: str
    tag: str
    queries: list[str]  # in order of appearance
    query: np.ndarray  # places in `queries`
    id: pl.Series
    value: np.ndarray
    key: np.ndarray  # a hash of query and id
    line: pl.Series

    def error(self, row: int, cause: str) -> InputError:
        return line_error(self.source, self.line[row], cause)

    def frame(self, **more: np.ndarray) -> pl.DataFrame:
        query = pl.Series(self.queries).gather(self.query)
        return pl.DataFrame({"line": self.line, "query": query, "id": self.id, "value": self.value, **more})


def read_lines(file: Path | IO[bytes], source: str, layout: Layout, limit: int | None) -> Lines:
    codes: dict[str, int] = {}
    parts, tag = [], ""
    for fields in _fields(_blocks(file, source, limit), source, layout):
        if len(fields):
            parts.append((*_coded(fields, codes), fields["value"].to_numpy(), fields["id"], fields["line"]))
            tag = fields["tag"][-1] if "tag" in fields else ""
    if not parts:
        raise InputError(f"{source} is empty: lines of “{' '.join(layout.fields)}” are expected.")
    query, key, value, ids, line = zip(*parts, strict=True)
    parts.clear()
    query, key, value = np.concatenate(query), np.concatenate(key), np.concatenate(value)
    lines = Lines(source, tag, list(codes), query, pl.concat(ids), value, key, pl.concat(line))
    _refuse_repeats(lines)
    return lines


def _coded(fields: pl.DataFrame, codes: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's query as a number, and its key. A query's lines mostly come in one stretch."""
    column = fields["query"]
    starts = np.flatnonzero(column.ne_missing(column.shift()).to_numpy())
    lengths, names = np.diff(starts, append=len(column)), column.gather(starts)
    numbers = np.array([codes.setdefault(name, len(codes)) for name in names.to_list()], dtype=np.int32)
    key = np.repeat(names.hash(1).to_numpy(), lengths) ^ fields["id"].hash(2).to_numpy()
    return np.repeat(numbers, lengths), key


def _refuse_repeats(lines: Lines) -> None:
    keys = np.sort(lines.key)
    if (keys[1:] == keys[:-1]).any():
        repeats = lines.frame().filter(~pl.struct("query", "id").is_first_distinct())
        for line, query, name, _ in repeats.head(1).rows():
            raise line_error(lines.source, line, f"“{name}” is listed a second time for the query “{query}”.")


def _fields(blocks: Iterator[bytes], source: str, layout: Layout) -> Iterator[pl.DataFrame]:
    """Frames with at least the columns line, query, id and value."""
    opening = next(blocks, b"")
    if not _opens_as_trec(opening, layout):
        opening = b"".join([opening, *blocks])
        # Without a header or separators it is a TREC file after all, whose bad line is named below.
        with suppress(NoHeaderError):
            yield _read_spreadsheet(opening, source, layout)
            return
    line = 1
    for block in chain([opening], blocks):
        if not block.isascii():
            block = decode_text(block, source, line).replace("\ufeff", "").replace("\xa0", " ").encode()
        text = _single_spaced(block, layout)
        fields, count = _split(text, layout, line, skipped=("0", "Q0", "rank"))
        if fields["more"].count():
            fields, count = _split(text, layout, line, skipped=())
        line += count
        yield fields.insert_column(0, _values(fields, source, layout).alias("value"))


def _blocks(file: Path | IO[bytes], source: str, limit: int | None) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, which keeps the peak of memory low."""
    size = 0
    try:
        with (
            file.open("rb") if isinstance(file, Path) else io.BufferedReader(cast(io.RawIOBase, file)) as raw
        ):
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
            while block := stream.read(BLOCK_BYTES):
                rest = stream.readline(LINE_BYTES)
                size += len(block) + len(rest)
                if limit and size > limit:
                    raise InputError(
                        f"{source} holds more than {limit >> 20} MB of text, which is the limit."
                    )
                if len(rest) == LINE_BYTES:
                    raise InputError(f"{source} has a line of over {LINE_BYTES:,} bytes. Is it a text file?")
                yield block + rest
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _opens_as_trec(block: bytes, layout: Layout) -> bool:
    first = re.search(rb"^[ \t]*[^#\s][^\r\n]*", block[:LINE_BYTES].removeprefix(b"\xef\xbb\xbf"), re.M)
    words = first[0].split() if first else []
    place = layout.fields.index(layout.value)
    numbered = len(words) >= len(layout.fields) and re.fullmatch(rb"[-+]?[\d.][-+\deE.]*", words[place])
    return not words or bool(numbered and not words[0].endswith((b",", b";", b'"')))


def _read_spreadsheet(data: bytes, source: str, layout: Layout) -> pl.DataFrame:
    def unspaced(text: str) -> str:
        return re.sub(r"\s", lambda space: quote(space[0]), text)

    columns = {"query": QUERY_HEADINGS, "id": ID_HEADINGS, layout.value: layout.value_headings}
    rows = read_table(data, source, columns | {"tag": ("run", "run id")}, ["tag"], layout.fields)
    values = [
        (row.line, unspaced(row["query"]), unspaced(row["id"]), row.number(layout.value), row["tag"])
        for row in rows
    ]
    return pl.DataFrame(values, schema=["line", "query", "id", "value", "tag"], orient="row")


def _single_spaced(block: bytes, layout: Layout) -> bytes:
    """As CSV under a header, which fixes the number of columns whatever the first line holds."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\t" in block:
        block = block.replace(b"\t", b" ")
    block = f"{' '.join(layout.fields)} more\n".encode() + block
    characters = np.frombuffer(block, np.uint8)
    blank = characters <= ord(" ")
    if (blank[1:] & blank[:-1]).any():
        padding = (characters[1:] == ord(" ")) & blank[:-1]
        block = characters[np.concatenate([[True], ~padding])].tobytes()
    return block


def _split(
    text: bytes, layout: Layout, first_line: int, skipped: Collection[str]
) -> tuple[pl.DataFrame, int]:
    """The fields of the lines that are neither blank nor comments, and the number of all lines."""
    schema = dict.fromkeys([*layout.fields, "more"], pl.String)
    columns = [name for name in schema if name not in skipped]
    fields = pl.read_csv(
        text, separator=" ", quote_char=None, schema=schema, columns=columns, truncate_ragged_lines=True
    ).with_row_index("line", first_line)
    if b"#" in text or fields["query"].has_nulls():
        return fields.filter(~pl.col("query").str.starts_with("#")), len(fields)
    return fields, len(fields)


def _values(fields: pl.DataFrame, source: str, layout: Layout) -> pl.Series:
    """The scores or labels, once every line has been found sound."""
    value = fields[layout.value].cast(pl.Float64, strict=False)
    short, long = fields[layout.fields[-1]].is_null(), fields["more"].is_not_null()
    if layout.open_ended and long.any():
        # A space in an id would shift the rank into the score's place.
        long &= fields["rank"].cast(pl.Float64, strict=False).is_null()
    bad = short | long | value.is_nan().fill_null(True)
    if bad.any():
        place = bad.arg_true()[0]
        expected = f"“{' '.join(layout.fields)}” is expected"
        if short[place]:
            cause = f"there are too few fields: {expected}, or CSV headed query, image and {layout.value}."
        elif long[place]:
            cause = f"there are too many fields: {expected}. A space in an id is written %20."
        else:
            cause = (
                f"the {layout.value} “{fields[layout.value][place][:80]}” is not a number such as 1 or 0.25."
            )
        raise line_error(source, fields["line"][place], cause)
    return value
