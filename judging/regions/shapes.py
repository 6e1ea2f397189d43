"""Regions as the database and the browser hold them: JSON shapes that name their class by its topic."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import Box, Mask, Picture, Region, Regions

MAX_SHAPES = 10_000


class Shape(msgspec.Struct, omit_defaults=True, gc=False):
    topic: int
    box: Box
    area: Annotated[float, msgspec.Meta(ge=0, le=1e10)] | None = None
    mask: Mask | None = None
    score: float = 1.0
    crowd: bool = False
    difficult: bool = False

    @classmethod
    def of(cls, region: Region, topic_id: int) -> "Shape":
        return cls(topic_id, *region[2:])


_decoder = msgspec.json.Decoder(list[Shape])


def pack(shapes: Iterable[Shape]) -> str:
    return msgspec.json.encode(list(shapes)).decode()


def unpack(text: str) -> list[Shape]:
    return _decoder.decode(text)


def to_regions(rows: Iterable[tuple[int, str]]) -> Regions:
    """From (image id, packed shapes). `image` and `category` hold database ids until `Layout.place`."""
    by_image = [(image_id, unpack(text)) for image_id, text in rows]
    every = [shape for _, some in by_image for shape in some]

    def column(field: str, kind: type) -> Any:
        return np.fromiter(map(attrgetter(field), every), kind, len(every))

    return Regions(
        np.repeat(np.array([pk for pk, _ in by_image], np.int64), [len(some) for _, some in by_image]),
        column("topic", np.int64),
        np.fromiter(chain.from_iterable(map(attrgetter("box"), every)), float).reshape(-1, 4),
        np.nan_to_num(column("area", float)),
        column("mask", object),
        column("score", float),
        column("crowd", bool),
        column("difficult", bool),
    )


def checked(sent: object, picture: Picture, topic_ids: Sequence[int]) -> list[Shape]:
    """Shapes from a browser, with their masks compressed and measured."""
    try:
        shapes = msgspec.convert(sent, Annotated[list[Shape], msgspec.Meta(max_length=MAX_SHAPES)])
        for shape in shapes:
            _complete(shape, picture, topic_ids)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"A shape cannot be used: {error}.") from error
    return shapes


def _complete(shape: Shape, picture: Picture, topic_ids: Sequence[int]) -> None:
    if shape.topic not in topic_ids:
        raise InputError("its class is no longer in the study. Give it another")
    numbers = [
        *shape.box,
        *(np.concatenate(shape.mask) if shape.mask and isinstance(shape.mask, list) else ()),
    ]
    if not (np.abs(numbers) < 1e9).all() or min(shape.box[2:]) < 0:
        raise InputError("its coordinates are out of range")
    shape.mask, shape.score = shape.mask or None, 1.0
    if shape.mask and (cause := masks.fault(shape.mask, picture)):
        raise InputError(cause)
    if isinstance(shape.mask, dict):
        shape.mask = library.union([shape.mask])
    if shape.area is None:
        plain = shape.box, shape.box[2] * shape.box[3]
        shape.box, shape.area = masks.extent(shape.mask, picture) if shape.mask else plain
