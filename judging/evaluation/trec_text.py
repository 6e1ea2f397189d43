"""Splitting lines at white space, as trec_eval does and as fast as Polars reads CSV."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from cbir_common.spreadsheets import decode_text
from cbir_common.trec_ids import as_id
from judging.evaluation.layouts import Fields, Layout, Origin, Part, not_a_number
from judging.evaluation.setups import WORDS

OPENING_BYTES = 1 << 16
NUMBER = re.compile(rb"[-+]?[\d.][-+\deE.]*")
NUMBERS = {"score": pl.Float64, "label": pl.Float64, "rank": pl.Float32}


def form_of(opening: bytes, layout: Layout) -> tuple[Fields, bool]:
    """The fields that the first line has, and whether the file surely is no table with a title or header."""
    text = opening[:OPENING_BYTES].removeprefix(b"\xef\xbb\xbf")
    filled = (line for line in map(bytes.strip, text.splitlines()) if line and not line.startswith(b"#"))
    lines = [_words(line, layout) for line in islice(filled, 5)]
    if not lines:
        return layout.forms[0], True
    first, trec = lines[0], layout.forms[0]
    form = trec if first[1:2] == [b"Q0"] else layout.form(len(first)) or trec
    place = form.index(layout.value)
    numbered = all(
        len(words) >= len(form) and _is_value(words[place], layout)
        for words in (lines[:1] if form == trec else lines)
    )
    return form, numbered and not first[0].endswith((b",", b";", b'"'))


def _is_value(word: bytes, layout: Layout) -> bool:
    return bool(NUMBER.fullmatch(word)) or (
        layout.value == "label" and word.decode("latin-1").lower() in WORDS
    )


def _words(line: bytes, layout: Layout) -> list[bytes]:
    """Tabs alone part the fields where that makes a sound line."""
    cells = [cell.strip() for cell in line.split(b"\t")]
    form = layout.form(len(cells))
    numbers = [cell for name, cell in zip(form or (), cells, strict=False) if name in NUMBERS]
    words, trec = line.split(), layout.forms[0]
    is_trec = len(words) == len(trec) and words[1] in (b"0", b"Q0")
    return cells if form and not is_trec and all(_is_value(cell, layout) for cell in numbers) else words


def parts(blocks: Iterable[bytes], origin: Origin, layout: Layout) -> Iterator[Part]:
    line, form = 1, origin.form
    for block in blocks:
        if not block.isascii():
            text = decode_text(block, origin.source, line)
            block = text.replace("\ufeff", "").replace("\xa0", " ").encode()
        rows, count = _numbered(block, form, line)
        if (fault := _first_fault(rows, form, layout)) is not None and b"\t" in block:
            block = _cells_encoded(block, len(form))
            rows, count = _numbered(block, form, line)
            fault = _first_fault(rows, form, layout)
        if fault is not None:
            row = _split(block, form, line, {})[0].row(fault, named=True)
            raise origin.error(row["line"], _cause(row, form, layout))
        line += count
        yield Part(origin, rows.rename({layout.value: "value"}))


def _numbered(block: bytes, form: Fields, first_line: int) -> tuple[pl.DataFrame, int]:
    rows, count = _split(block, form, first_line, NUMBERS)
    if "label" in form and rows["label"].has_nulls():
        words = _split(block, form, first_line, {})[0]["label"].str.to_lowercase()
        numbers = words.replace_strict(WORDS, default=None, return_dtype=pl.Float64)
        rows = rows.with_columns(rows["label"].fill_null(numbers))
    return rows, count


def _cells_encoded(block: bytes, count: int) -> bytes:
    """Where tabs part all of a line's fields, a space belongs to its id."""

    def encoded(line: str) -> str:
        *cells, last = (cell.strip() for cell in line.strip().split("\t"))
        return " ".join([*map(as_id, cells), last]) if len(cells) + 1 == count else line

    return "\n".join(map(encoded, re.split(r"\r\n?|\n", block.decode()))).encode()


def _split(
    block: bytes, form: Fields, first_line: int, numbers: Mapping[str, type[pl.DataType]]
) -> tuple[pl.DataFrame, int]:
    """The fields of the lines that are neither blank nor comments, and the number of all lines.

    Among `numbers`, what is not a number is null.
    """
    schema = {name: numbers.get(name, pl.String) for name in (*form, "more")}
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\t" in block:
        block = block.replace(b"\t", b" ")
    # A header fixes the number of columns, whatever the first line holds.
    text = f"{' '.join(schema)}\n".encode() + block
    read = partial(
        pl.read_csv,
        separator=" ",
        quote_char=None,
        schema=schema,
        columns=[name for name in schema if name != "Q0"],
        truncate_ragged_lines=True,
        ignore_errors=True,
    )
    # Padding further down shows as empty fields, which is quicker than looking for it.
    if b"  " in text[:4096] or not _complete(rows := read(text)):
        rows = read(_single_spaced(text))
    rows = rows.with_row_index("line", first_line)
    if b"#" in block or rows["query"].has_nulls():
        return rows.filter(~pl.col("query").str.starts_with("#")), len(rows)
    return rows, len(rows)


def _complete(rows: pl.DataFrame) -> bool:
    *fields, more = (column.null_count() for column in rows.get_columns())
    return not any(fields) and more == len(rows)


def _single_spaced(text: bytes) -> bytes:
    characters = np.frombuffer(text, np.uint8)
    padding = (characters[1:] == ord(" ")) & (characters[:-1] <= ord(" "))
    return characters[np.concatenate([[True], ~padding])].tobytes() if padding.any() else text


def _first_fault(rows: pl.DataFrame, form: Fields, layout: Layout) -> int | None:
    unreadable = np.isnan(rows[layout.value].to_numpy())
    if _complete(rows) and not unreadable.any():
        return None
    long = rows["more"].is_not_null()
    if "tag" in form and long.any():
        # trec_eval ignores what follows the tag. But a space in an id shifts the score into the tag's place.
        long &= rows["rank"].is_null() | rows["tag"].cast(pl.Float64, strict=False).is_not_null()
    return next(
        iter(np.flatnonzero((long | rows[form[-1]].is_null()).to_numpy() | unreadable).tolist()), None
    )


def _cause(row: dict[str, str | None], form: Fields, layout: Layout) -> str:
    like = f"lines of “{' '.join(form)}”"
    if row[form[-1]] is None:
        expected = layout.advice if form == layout.forms[0] else like
        return f"there are too few fields. Expected are {expected}."
    if row["more"] is not None:
        return f"there are too many fields for {like}. A space in an id is written %20."
    return not_a_number(layout.value, row[layout.value] or "")
