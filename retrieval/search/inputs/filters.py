"""Which images pass an expression of keywords and bounds on hue, saturation and brightness."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir_common.errors import InputError
from retrieval.collections.keywords.services import matching
from retrieval.collections.models import Collection
from retrieval.engine import methods
from retrieval.engine.descriptors import tone
from retrieval.engine.descriptors.tone import Bounds, Range
from retrieval.indexes.opening import NotIndexed, PartIndex, open_indexes

TONE = tone.DESCRIPTOR.name
HIGHEST = {"hue": 360, "saturation": 100, "brightness": 100}


class ToneNotIndexed(NotIndexed):
    """It is the index that the bounds read which is missing, and not the method's."""


def range_of(name: str, start: str, end: str) -> Range | None:
    """An end that is left empty is open."""
    if not (start or end):
        return None
    try:
        low, high = float(start or 0), float(end or HIGHEST[name])
    except ValueError:
        low = high = -1
    if not (0 <= low <= HIGHEST[name] and 0 <= high <= HIGHEST[name]):
        raise InputError(f"Bounds on {name} are numbers from 0 to {HIGHEST[name]}.")
    if low > high and name != "hue":
        raise InputError(f"The lower bound on {name}, {low:g}, is above the upper, {high:g}.")
    return low, high


def written_bounds(options: Mapping[str, Any]) -> Bounds:
    def read(name: str, text: str) -> Range | None:
        start, colon, end = text.partition(":")
        if not colon:
            raise InputError(f"Bounds on {name} are written FROM:TO, such as 20:60, not “{text}”.")
        return range_of(name, start, end)

    return Bounds(**{name: read(name, options[name]) for name in HIGHEST if options[name]})


def typed_bounds(fields: Mapping[str, Any]) -> Bounds:
    """From the page, which has a field for each end."""
    ends = {name: [fields.get(f"{name}_{end}", "") for end in ("from", "to")] for name in HIGHEST}
    return Bounds(**{name: range_of(name, *typed) for name, typed in ends.items()})


def allowed_ids(collection: Collection, keywords: str, bounds: Bounds) -> NDArray[np.int64] | None:
    """None when nothing is filtered by."""
    passing = []
    if keywords.strip():
        passing.append(np.array(matching(collection, keywords), np.int64))
    if any(bounds):
        source = _tones(collection)
        passing.append(source.ids[tone.within(source.space.matrix, bounds)])
    return reduce(np.intersect1d, passing) if passing else None


def _tones(collection: Collection) -> PartIndex:
    why = "Bounds on hue, saturation and brightness read it."
    try:
        source = open_indexes(collection.pk, methods.parse(TONE)).sources[TONE]
    except NotIndexed as error:
        raise ToneNotIndexed(f"{error} {why}") from error
    if len(source.ids) < collection.image_count:
        raise ToneNotIndexed(f"The index of {TONE} lacks the newest images. {why}")
    return source
