"""Regions as parallel arrays, and the catalogue of images and classes that they point into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import NamedTuple, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Box = tuple[float, float, float, float]


class Rle(TypedDict):
    """COCO's run lengths: column by column, background first. `size` is (height, width)."""

    size: tuple[int, int]
    counts: str | list[int]


Polygons = list[list[float]]
Mask = Polygons | Rle


@dataclass(frozen=True)
class Picture:
    """An image as the files know it. A size of 0 is not stated; `scale` is `unit`s per pixel."""

    id: int | str
    name: str
    width: int = 0
    height: int = 0
    scale: float = 1.0
    unit: str = "px"


@dataclass(frozen=True)
class Category:
    id: int | str
    name: str


@dataclass(frozen=True)
class Catalogue:
    """Detections of equal confidence rank in the order of `images`.

    With `one_based`, the truth came as VOC's pixel numbers, and its boxes already take in both end pixels.
    """

    images: Sequence[Picture]
    classes: Sequence[Category]
    one_based: bool = False


class Region(NamedTuple):
    """One row of `Regions`. The box is (left, top, width, height); `area` decides the size class."""

    image: int
    category: int
    box: Box
    area: float
    mask: Mask | None = None
    score: float = 1.0
    crowd: bool = False
    difficult: bool = False


@dataclass(frozen=True)
class Regions:
    """Truth or detections. `image` and `category` are positions in a catalogue."""

    image: Ints
    category: Ints
    box: Floats
    area: Floats
    mask: NDArray[np.object_]
    score: Floats
    crowd: Flags
    difficult: Flags

    @classmethod
    def of(cls, rows: Iterable[Region]) -> Self:
        columns = list(zip(*rows, strict=True)) or [()] * len(Region._fields)
        image, category, box, area, mask, score, crowd, difficult = columns
        return cls(
            np.array(image, np.int64),
            np.array(category, np.int64),
            np.array(box, float).reshape(-1, 4),
            np.array(area, float),
            np.fromiter(mask, object, len(mask)),
            np.array(score, float),
            np.array(crowd, bool),
            np.array(difficult, bool),
        )

    def __len__(self) -> int:
        return len(self.image)

    def __iter__(self) -> Iterator[Region]:
        columns = {column.name: getattr(self, column.name).tolist() for column in fields(self)}
        columns["box"] = map(tuple, columns["box"])
        return map(Region, *columns.values())

    def __getitem__(self, which: Ints | Flags) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    @property
    def ignored(self) -> Flags:
        return self.crowd | self.difficult

    @property
    def outlined(self) -> Flags:
        """Which regions have a mask, and not only a box."""
        return self.mask.astype(bool)

    def groups(self) -> dict[tuple[int, int], Ints]:
        """The rows of each (image, class), the most confident first and ties in their given order."""
        order = np.lexsort((-self.score, self.category, self.image))
        image, category = self.image[order], self.category[order]
        starts = np.flatnonzero(np.diff(image, prepend=-1) | np.diff(category, prepend=-1))
        keys = zip(image[starts].tolist(), category[starts].tolist(), strict=True)
        spans = pairwise([*starts.tolist(), len(order)])
        return {key: order[start:end] for key, (start, end) in zip(keys, spans, strict=True)}

    def by_image(self) -> dict[int, list[Region]]:
        found: dict[int, list[Region]] = {}
        for region in self:
            found.setdefault(region.image, []).append(region)
        return found


class Dataset(NamedTuple):
    catalogue: Catalogue
    regions: Regions


def from_corners(left: float, top: float, right: float, bottom: float) -> Box:
    """Rounded to a millionth of a pixel, so that writing corners and reading them back changes nothing."""
    return round(left, 6), round(top, 6), round(right - left, 6), round(bottom - top, 6)


def corners(box: Box) -> Box:
    left, top, width, height = box
    return left, top, left + width, top + height
