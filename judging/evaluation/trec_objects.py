"""Runs and labels that are in memory: dictionaries, records, and pandas or Polars data frames."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from cbir_common.errors import InputError
from judging.evaluation.layouts import Layout, Origin, Part
from judging.evaluation.trec_tables import columns_among, part_of, read_json


def read_object(data: Any, source: str, layout: Layout) -> Part:
    if hasattr(data, "columns"):
        return _frame(data, source, layout)
    if getattr(data, "ndim", 0) or not isinstance(data, Iterable):
        raise InputError(
            f"{source} must be a path, a data frame or {{query: {{image: {layout.value}}}}}, "
            f"not {type(data).__name__}."
        )
    if isinstance(data, Mapping):
        if layout.value == "label" and "gnd" not in data:
            data = {query: _as_labels(inner) for query, inner in data.items()}
        elif layout.value != "label":
            data = {query: _as_results(query, inner, source) for query, inner in data.items()}
        if all(_holds_numbers(inner) for inner in data.values()):
            return _nested(data, source, layout)
    return read_json(json.dumps(_plain(data), default=str).encode(), source, layout)


def _as_labels(inner: Any) -> Any:
    """A query's list of images names its positives."""
    if not _is_list(inner):
        return inner
    images = _plain(inner)
    return dict.fromkeys(images, 1) if all(isinstance(image, str | int) for image in images) else images


def _as_results(query: Any, inner: Any, source: str) -> Any:
    """A query's results may be pairs of image and score."""
    if isinstance(inner, set | frozenset) and len(inner) > 1:
        raise InputError(f"In {source}, the results of “{query}” are a set, which has no order. Give a list.")
    if not (_is_list(inner) and (results := _plain(inner))):
        return inner
    are_pairs = all(isinstance(one, list) and len(one) == 2 and isinstance(one[1], float) for one in results)
    return (
        scores
        if are_pairs and len(scores := {_text(one): score for one, score in results}) == len(results)
        else results
    )


def _is_list(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | Mapping) and getattr(item, "ndim", 1) > 0


def _holds_numbers(inner: Any) -> bool:
    return isinstance(inner, Mapping) and not _is_list(next(iter(inner.values()), 0))


def _plain(item: Any) -> Any:
    item = item._asdict() if hasattr(item, "_asdict") else item
    if isinstance(item, Mapping):
        return {str(_plain(key)): _plain(inner) for key, inner in item.items()}
    if hasattr(item, "tolist"):
        return item.tolist()
    return [_plain(inner) for inner in item] if _is_list(item) else item


def _text(item: Any) -> str:
    """The id 3.0 is 3: an array that holds ids beside scores is all floats."""
    item = item.item() if hasattr(item, "item") else item
    return "" if item is None else str(item).removesuffix(".0" if isinstance(item, float) else "")


def _texts(items: Iterable[Any]) -> pl.Series:
    return pl.Series(list(map(_text, items)), dtype=pl.String)


def _nested(data: Mapping[Any, Mapping[Any, Any]], source: str, layout: Layout) -> Part:
    columns = {
        "query": _texts(query for query, inner in data.items() for _ in inner),
        "image": _texts(image for inner in data.values() for image in inner),
        "value": _texts(value for inner in data.values() for value in inner.values()),
    }
    return part_of(pl.DataFrame(columns), Origin(source, unit="entry"), layout, layout.value)


def _frame(frame: Any, source: str, layout: Layout) -> Part:
    headings = {str(heading): heading for heading in frame.columns}
    value, chosen = columns_among(list(headings), source, layout)
    columns = {name: _column(frame[headings[heading]], source) for name, heading in chosen.items()}
    return part_of(pl.DataFrame(columns), Origin(source, unit="row"), layout, value)


def _column(column: Any, source: str) -> pl.Series:
    if not isinstance(column, pl.Series):
        return _texts(column.astype(object).where(column.notna(), None))
    if column.dtype.is_nested():
        raise InputError(f"The column “{column.name}” of {source} holds lists. Give each image a row.")
    texts = column.cast(pl.String).fill_null("")
    return texts.str.strip_suffix(".0") if column.dtype.is_float() else texts
