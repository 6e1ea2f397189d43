"""Runs and labels whose file names its columns: spreadsheets and JSON."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from cbir_common.errors import InputError
from cbir_common.spreadsheets import (
    SEPARATORS,
    NoHeaderError,
    Row,
    decode_text,
    places_of,
    quoted,
    read_table,
)
from cbir_common.trec_ids import as_id
from judging.evaluation import setups
from judging.evaluation.layouts import HEADINGS, Fields, Layout, Origin, Part, not_a_number
from judging.evaluation.worded_lists import Pairs, worded_lists

JSON_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\["\]])')
WORDS = dict.fromkeys(("relevant", "yes", "y", "true", "x"), "1") | dict.fromkeys(
    ("not relevant", "non relevant", "nonrelevant", "irrelevant", "no", "n", "false"), "0"
)
WORDS |= {word: str(number) for word, number in setups.WORDS.items()}
UNRATED = ("", "cannot judge", "unjudged", "unrated", "null", "nan", "na", "n/a")
TEXTS = ("query", "image", "value", "rank", "tag")

Texts = tuple[int, str, str, str, str, str]  # the line, and then TEXTS


def read_spreadsheet(data: bytes, source: str, layout: Layout) -> Part | None:
    """None for lines of numbered fields that are no table."""
    optional = [name for name in layout.headings if name not in _needed(layout)]
    for value in layout.values:
        try:
            columns = {**layout.headings, value: HEADINGS[value]}
            wanted = [name for name in optional if name != value]
            rows = read_table(data, source, columns, wanted, separators=SEPARATORS + " ", gaps=True)
            return _part(_cells(rows, value), Origin(source), layout, value)
        except NoHeaderError as error:
            found, separator = error.found, error.separator
    if not any(re.fullmatch(r"[-+]?\d[\d.,eE+-]*", cell) or cell in setups.WORDS for cell in found):
        raise _unknown_headings(source, found, layout)
    if separator == " " or not (form := layout.form(len(found))):
        return None
    rows = read_table(data, source, dict.fromkeys(form, ()), headless=form, separators=separator, gaps=True)
    return _part(_cells(rows, layout.value), Origin(source, form), layout, layout.value)


def _needed(layout: Layout) -> Fields:
    return ("query", "image") if layout.default_query is None else ("image",)


def _places(headings: Sequence[str], layout: Layout) -> dict[str, int]:
    return places_of(headings, {**layout.headings, **{name: HEADINGS[name] for name in layout.values}})


def _unknown_headings(source: str, found: Sequence[str], layout: Layout) -> InputError:
    known = _places(found, layout)
    lacking = [name for name in _needed(layout) if name not in known]
    lacking += [] if known.keys() & layout.values else [layout.value]
    return InputError(
        f"{source} has the headings {quoted(found)}, and none is known as the {' or the '.join(lacking)}. "
        f"Expected are {layout.advice}."
    )


def _cells(rows: list[Row], value: str) -> Iterator[Texts]:
    for row in rows:
        # Spreadsheets that separate with semicolons write a decimal comma.
        number, rank = (
            row[name].replace(",", ".") if row.separator == ";" else row[name] for name in (value, "rank")
        )
        yield row.line, row["query"], row["image"], number, rank, row["tag"]


def read_json(data: bytes, source: str, layout: Layout) -> Part:
    """`{query: {id: value}}`, `{query: [ids, best first]}`, records in a list or one on each line, or
    lists of easy, hard and junk images.
    """
    origin = Origin(source, unit="entry")
    documents = _documents(decode_text(data, source), source)
    if len(documents) == 1 and isinstance(documents[0], list):
        documents = documents[0]
    if not all(isinstance(document, tuple) for document in documents):
        raise _unknown_shape(source, layout)
    if layout.value == "label" and (listed := list(worded_lists(documents, source))):
        worded = (
            (line, query, _text(name, source, layout), word, "", "")
            for line, (query, name, word) in enumerate(listed, 1)
        )
        return _part(worded, origin, layout, layout.value)
    if not documents or not all(isinstance(inner, tuple | list) for _, inner in documents[0]):
        return _records(documents, origin, layout)
    queries = [pair for document in documents for pair in document]
    if all(isinstance(inner, tuple) for _, inner in queries):
        value, entries = layout.value, ((query, *pair) for query, inner in queries for pair in inner)
    elif "rank" in layout.values and all(isinstance(inner, list) for _, inner in queries):
        value = "rank"
        entries = ((query, name, str(rank)) for query, inner in queries for rank, name in enumerate(inner))
    else:
        raise _unknown_shape(source, layout)
    texts = (
        (line, query, _text(name, source, layout), _text(number, source, layout), "", "")
        for line, (query, name, number) in enumerate(entries, 1)
    )
    return _part(texts, origin, layout, value)


def _documents(text: str, source: str) -> list[Any]:
    # Numbers stay as they are written, since ids are text.
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str)
    documents, end, start = [], 0, re.compile(r"\S")
    try:
        while found := start.search(text, end):
            document, end = decoder.raw_decode(text, found.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None
    return documents


def columns_among(headings: Sequence[str], source: str, layout: Layout) -> tuple[str, dict[str, str]]:
    """What kind of value a table has, and the heading of each of TEXTS that it has."""
    places = _places(headings, layout)
    value = next((name for name in layout.values if name in places), "")
    if not (value and places.keys() >= set(_needed(layout))):
        raise _unknown_headings(source, headings, layout)
    wanted = zip(TEXTS, ("query", "image", value, "rank", "tag"), strict=True)
    return value, {text: headings[places[name]] for text, name in wanted if name in places}


def _records(records: list[Pairs], origin: Origin, layout: Layout) -> Part:
    keys = list(dict.fromkeys(key for record in records for key, _ in record))
    value, columns = columns_among(keys, origin.source, layout) if records else ("", {})
    chosen = [columns.get(name) for name in TEXTS]
    texts: Iterable[Any] = (
        (line, *(_text(record.get(key), origin.source, layout) for key in chosen))
        for line, record in enumerate(map(dict[str | None, Any], records), 1)
    )
    return _part(texts, origin, layout, value)


def _text(item: Any, source: str, layout: Layout) -> str:
    if isinstance(item, tuple | list):
        raise _unknown_shape(source, layout)
    return "" if item is None else str(item)


def _unknown_shape(source: str, layout: Layout) -> InputError:
    return InputError(
        f"{source} is JSON of an unknown shape. Expected is {{query: {{image: {layout.value}}}}}, "
        f"or records with the keys query, image and {layout.value}."
    )


def _part(texts: Iterable[Texts], origin: Origin, layout: Layout, value: str) -> Part:
    schema = {"line": pl.UInt32} | dict.fromkeys(TEXTS, pl.String)
    try:
        rows = pl.DataFrame(list(texts), schema, orient="row")
    except UnicodeError:
        raise InputError(f"{origin.source} holds an id that is not text.") from None
    return part_of(rows, origin, layout, value)


def _as_ids(cells: pl.Series) -> pl.Series:
    spaced = cells.filter(cells.str.contains(r"[\s\x1c-\x1f]")).unique()
    return cells.replace({cell: as_id(cell) for cell in spaced}) if len(spaced) else cells


def part_of(rows: pl.DataFrame, origin: Origin, layout: Layout, value: str) -> Part:
    """From columns of text, named as in TEXTS. `value` is the kind of number in the column of that name."""
    rows = rows if "line" in rows else rows.with_row_index("line", 1)
    rows = rows.with_columns(pl.lit("").alias(name) for name in TEXTS if name not in rows)
    rows = rows.with_columns(
        _as_ids(rows["query"].replace("", layout.default_query or "")), _as_ids(rows["image"])
    )
    # Quepid lists a query without any document on a row of its own.
    rows = rows.filter((pl.col("image") != "") | (pl.col("value") != ""))
    given, number = len(rows), pl.col("value")
    if value == "label":
        word = number.str.to_lowercase().str.replace_all("[_-]", " ")
        rows, number = rows.filter(~word.is_in(UNRATED)), word.replace_strict(WORDS, default=number)
    rows = rows.with_columns(number=number.cast(pl.Float64, strict=False).fill_nan(None))
    faulty = (pl.col("query") == "") | (pl.col("image") == "") | pl.col("number").is_null()
    for row in rows.filter(faulty).head(1).to_dicts():
        raise origin.error(row["line"], _cause(row, layout, value))
    rows = rows.with_columns(
        value=pl.col("number") * (-1 if value in ("distance", "rank") else 1),
        rank=pl.col("rank").cast(pl.Float32, strict=False),
    )
    return Part(origin, rows.drop("rank") if rows["rank"].is_null().all() else rows, given - len(rows))


def _cause(row: dict[str, Any], layout: Layout, value: str) -> str:
    if not row["query"] and layout.default_query is not None:
        return "the topic is missing. Give it in a column “topic”, or choose one in the form."
    for name, text in ("query", row["query"]), ("image", row["image"]), (value, row["value"]):
        if not text:
            return f"the {name} is missing."
    if value == "label":
        return f"the label “{row['value'][:80]}” is not a whole number, yes, no, relevant or not relevant."
    return not_a_number(value, row["value"])
