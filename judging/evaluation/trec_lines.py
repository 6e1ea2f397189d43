"""Splitting TREC files into a query, an id and a number per line, as fast as Polars reads CSV."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO
from urllib.parse import quote

import numpy as np
import polars as pl

from retrieval.errors import InputError
from retrieval.tables import NoHeaderError, decode_text, line_error, read_table

BLOCK_BYTES = 8 << 20
LINE_BYTES = 1 << 16
SCHEMA = pl.Schema({"line": pl.UInt32, "query": pl.String, "id": pl.String, "value": pl.Float64})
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


def read_lines(file: IO[bytes], source: str, layout: Layout, limit: int | None) -> tuple[pl.DataFrame, str]:
    """A frame of SCHEMA, and the run's tag. `limit` is the most bytes allowed once unpacked."""
    blocks = _blocks(file, source, limit)
    opening = next(blocks, b"")
    if not _opens_as_trec(opening, layout):
        opening = b"".join([opening, *blocks])
        try:
            return _read_spreadsheet(opening, source, layout)
        except NoHeaderError:
            pass  # so it is a TREC file after all, and its bad line is named below
    frames, tag, line = [pl.DataFrame(schema=SCHEMA)], "", 1
    for block in chain([opening], blocks):
        if not block.isascii():
            block = decode_text(block, source, line).replace("\ufeff", "").replace("\xa0", " ").encode()
        fields = _split(block, layout, line)
        line += len(fields)
        if b"#" in block or fields["query"].has_nulls():
            fields = fields.filter(~pl.col("query").str.starts_with("#"))
        frames.append(_checked(fields, source, layout))
        if len(fields) and "tag" in layout.fields:
            tag = fields["tag"][-1]
    return pl.concat(frames), tag


def _blocks(file: IO[bytes], source: str, limit: int | None) -> Iterator[bytes]:
    """Whole lines, a few megabytes at a time, which keeps the peak of memory low."""
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    stream = gzip.GzipFile(fileobj=buffered) if buffered.peek(2).startswith(b"\x1f\x8b") else buffered
    size = 0
    try:
        while block := stream.read(BLOCK_BYTES):
            rest = stream.readline(LINE_BYTES)
            size += len(block) + len(rest)
            if limit and size > limit:
                raise InputError(f"{source} holds more than {limit >> 20} MB of text, which is the limit.")
            if len(rest) == LINE_BYTES:
                raise InputError(f"{source} has a line of more than {LINE_BYTES:,} bytes. Is it a text file?")
            yield block + rest
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source} cannot be read: {error}.") from None


def _opens_as_trec(block: bytes, layout: Layout) -> bool:
    first = re.search(rb"^[ \t]*[^#\s][^\r\n]*", block[:LINE_BYTES].removeprefix(b"\xef\xbb\xbf"), re.M)
    words = first[0].split() if first else []
    place = layout.fields.index(layout.value)
    numbered = len(words) >= len(layout.fields) and re.fullmatch(rb"[-+]?[\d.][-+\deE.]*", words[place])
    return not words or bool(numbered and not words[0].endswith((b",", b";", b'"')))


def _read_spreadsheet(data: bytes, source: str, layout: Layout) -> tuple[pl.DataFrame, str]:
    def unspaced(text: str) -> str:
        return re.sub(r"\s", lambda space: quote(space[0]), text)

    columns = {"query": QUERY_HEADINGS, "id": ID_HEADINGS, layout.value: layout.value_headings}
    rows = read_table(data, source, columns | {"tag": ("run", "run id")}, ["tag"], layout.fields)
    values = [
        (row.line, unspaced(row["query"]), unspaced(row["id"]), row.number(layout.value)) for row in rows
    ]
    return pl.DataFrame(values, schema=SCHEMA, orient="row"), rows[-1]["tag"] if rows else ""


def _split(block: bytes, layout: Layout, first_line: int) -> pl.DataFrame:
    """One row for every line, blank ones too, so that rows can be numbered."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\t" in block:
        block = block.replace(b"\t", b" ")
    names = [*layout.fields, "more"]
    # The header fixes the number of columns, whatever the first line holds.
    block = " ".join(names).encode() + b"\n" + block
    characters = np.frombuffer(block, np.uint8)
    blank = characters <= ord(" ")
    if (blank[1:] & blank[:-1]).any():
        padding = (characters[1:] == ord(" ")) & blank[:-1]
        block = characters[np.concatenate([[True], ~padding])].tobytes()
    return pl.read_csv(
        block, separator=" ", quote_char=None, infer_schema=False, truncate_ragged_lines=True
    ).with_row_index("line", first_line)


def _checked(fields: pl.DataFrame, source: str, layout: Layout) -> pl.DataFrame:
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
            cause = f"there are too few fields: {expected}."
        elif long[place]:
            cause = f"there are too many fields: {expected}. A space in an id is written %20."
        else:
            cause = (
                f"the {layout.value} “{fields[layout.value][place][:80]}” is not a number such as 1 or 0.25."
            )
        raise line_error(source, fields["line"][place], cause)
    return fields.select("line", "query", "id", value=value)
