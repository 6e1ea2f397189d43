"""COCO JSON: a data set with polygons, run lengths and crowds, or a list of results."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
import numpy as np

from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import (
    Box,
    Catalogue,
    Category,
    Dataset,
    Flags,
    Floats,
    Ints,
    Mask,
    Picture,
    Region,
    Regions,
)
from judging.evaluation.regions.formats.names import Finder, finders
from retrieval.errors import InputError

Id = int | float | str
Named = TypeVar("Named", Picture, Category)
MAX_SIDE = 1 << 16
_NO_BOX = (np.nan,) * 4


class _Entry(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    segmentation: Mask | None = None
    area: float | None = None
    score: float | None = None
    iscrowd: bool | float | None = None
    difficult: bool | float | None = None


class _Image(msgspec.Struct):
    id: int | str
    file_name: str | None = None
    width: int | None = None
    height: int | None = None


class _Class(msgspec.Struct):
    id: int | str
    name: str | int | None = None


class _DataSet(msgspec.Struct):
    images: list[_Image] = []
    categories: list[_Class] = []
    annotations: list[_Entry] = []


def read(data: bytes, against: Catalogue | None, scored: bool) -> Dataset:
    """A data set brings its own catalogue; the ids in a list of results are those of `against`."""
    document = _parse(data.removeprefix(codecs.BOM_UTF8))
    if isinstance(document, _DataSet) and document.images and document.categories:
        catalogue = _catalogue(document)
    elif against and scored and (isinstance(document, list) or document.annotations):
        catalogue = against
    else:
        raise InputError('it is not a COCO data set, which lists "images", "categories" and "annotations"')
    entries = document if isinstance(document, list) else document.annotations
    return Dataset(catalogue, _regions(entries, catalogue, scored))


def _parse(data: bytes) -> _DataSet | list[_Entry]:
    try:
        return msgspec.json.decode(data, type=_DataSet | list[_Entry], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"it is not COCO JSON: {error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        position = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(position[1]) if position else len(data)) + 1
        raise InputError(f"line {line}: it is not valid UTF-8 JSON: {error}") from error


def _catalogue(document: _DataSet) -> Catalogue:
    images = [
        Picture(image.id, image.file_name or str(image.id), image.width or 0, image.height or 0)
        for image in document.images
    ]
    for image in images:
        if not (0 <= image.width < MAX_SIDE and 0 <= image.height < MAX_SIDE):
            raise InputError(f"image {image.name} is stated as {image.width} × {image.height} pixels")
    classes = [
        Category(each.id, str(each.id if each.name is None else each.name)) for each in document.categories
    ]
    return Catalogue(_distinct(images, "images"), _distinct(classes, "classes"))


def _distinct(things: Sequence[Named], kind: str) -> list[Named]:
    distinct = dict.fromkeys(things)
    repeated, count = Counter(str(thing.id) for thing in distinct).most_common(1)[0]
    if count > 1:
        raise InputError(f"two different {kind} have the id {repeated}")
    return in_id_order(distinct)


def in_id_order(things: Collection[Named]) -> list[Named]:
    """pycocotools' order, which settles ties of confidence between images."""
    numeric = all(isinstance(thing.id, int) or re.fullmatch(r"-?\d{1,30}", thing.id) for thing in things)
    return sorted(things, key=lambda thing: int(thing.id) if numeric else str(thing.id))


def _regions(entries: list[_Entry], catalogue: Catalogue, scored: bool) -> Regions:
    def column(field: str, kind: type) -> Any:
        return np.fromiter(map(attrgetter(field), entries), kind, len(entries))

    def refuse(row: int, cause: object) -> InputError:
        entry, kind = entries[row], "detection" if scored else "annotation"
        return InputError(f"{kind} {row + 1} (image {entry.image_id}, class {entry.category_id}): {cause}")

    def require(sound: Flags, cause: Callable[[_Entry], str]) -> None:
        if not sound.all():
            raise refuse(row := int(np.argmin(sound)), cause(entries[row]))

    def positions(field: str, finder: Finder) -> Ints:
        keys = list(map(attrgetter(field), entries))
        found = {}
        for key in dict.fromkeys(keys):
            try:
                found[key] = finder.by_id(key)
            except InputError as error:
                raise refuse(keys.index(key), error) from error
        return np.fromiter(map(found.__getitem__, keys), np.int64, len(keys))

    images, classes = finders(catalogue)
    image, category = positions("image_id", images), positions("category_id", classes)
    stated = [entry.bbox or _NO_BOX for entry in entries]
    require(np.fromiter(map(len, stated), int) == 4, lambda entry: "its bbox must have four numbers")
    box = np.fromiter(chain.from_iterable(stated), float, 4 * len(stated)).reshape(-1, 4)
    mask = column("segmentation", object)
    unsound = (np.abs(box) > 1e9).any(axis=1) | (np.isnan(box) != np.isnan(box[:, :1])).any(axis=1)
    require(~unsound, lambda entry: f"its box {entry.bbox} is out of range")
    require(~(box[:, 2] < 0), lambda entry: f"its box {entry.bbox} has a negative width")
    require(~(box[:, 3] < 0), lambda entry: f"its box {entry.bbox} has a negative height")
    score = column("score", float) if scored else np.ones(len(entries))
    require(np.isfinite(score), lambda entry: "it has no score")

    # As in pycocotools, a detection with a box is as large as that box.
    area = box[:, 2] * box[:, 3] if scored else column("area", float)
    require(~(area < 0), lambda entry: f"its area {entry.area} is negative")
    _measure_masks(mask, image, box, area, catalogue, refuse)
    require(~np.isnan(box[:, 0]), lambda entry: "it has neither a bbox nor a segmentation")
    area = np.where(np.isnan(area), box[:, 2] * box[:, 3], area)
    return Regions(
        image, category, box, area, mask, score, column("iscrowd", bool), column("difficult", bool)
    )


Refusal = Callable[[int, object], InputError]


def _check_masks(mask: np.ndarray, image: Ints, catalogue: Catalogue, refuse: Refusal) -> Flags:
    """Returns which masks are run lengths."""
    sizes = [(picture.height, picture.width) for picture in catalogue.images]
    runs = np.fromiter(map(isinstance, mask, repeat(dict)), bool, len(mask))
    for row, (shape, position) in enumerate(zip(mask.tolist(), image.tolist(), strict=True)):
        if isinstance(shape, list):
            # Tools leave slivers of one or two points, which cover no pixel.
            shape = mask[row] = [polygon for polygon in shape if len(polygon) not in (0, 2, 4)] or None
        elif not shape or (
            shape["size"] == sizes[position]
            and isinstance(shape["counts"], str)
            and not library.stops_short(shape)
        ):
            continue
        if shape and (cause := masks.fault(shape, catalogue.images[position])):
            raise refuse(row, cause)
    return runs


def _measure_masks(
    mask: np.ndarray, image: Ints, box: Floats, area: Floats, catalogue: Catalogue, refuse: Refusal
) -> None:
    """Fills in the boxes and areas that were left out. Measuring run lengths also proves them sound."""
    runs = _check_masks(mask, image, catalogue, refuse)
    outlined = mask.astype(bool)
    try:
        area[runs] = np.where(np.isnan(area[runs]), library.areas(mask[runs].tolist()), area[runs])
        unboxed = runs & np.isnan(box[:, 0])
        box[unboxed] = library.boxes(mask[unboxed].tolist())
        one_by_one = outlined & (np.isnan(area) | np.isnan(box[:, 0]))
    except (ValueError, TypeError, OverflowError):
        one_by_one = outlined
    for row in np.flatnonzero(one_by_one).tolist():
        try:
            around, pixels = masks.extent(mask[row], catalogue.images[image[row]])
        except (ValueError, TypeError, OverflowError) as error:
            raise refuse(row, error) from error
        box[row] = around if np.isnan(box[row, 0]) else box[row]
        area[row] = pixels if np.isnan(area[row]) else area[row]


def write(dataset: Dataset, scored: bool) -> bytes:
    """Detections as a list of results, and truth as a data set."""
    catalogue, regions = dataset

    def entry(region: Region) -> dict[str, object]:
        picture = catalogue.images[region.image]
        fields: dict[str, object] = {
            "image_id": picture.id,
            "category_id": catalogue.classes[region.category].id,
        }
        if not (scored and _sized_by_mask(region.box, region.area)):
            fields["bbox"] = region.box
        if region.mask:
            fields["segmentation"] = region.mask
        if scored:
            return fields | {"score": region.score}
        fields |= {"area": region.area, "iscrowd": int(region.crowd)}
        return fields | ({"difficult": 1} if region.difficult else {})

    if scored:
        return msgspec.json.encode([entry(region) for region in regions])
    return msgspec.json.encode(
        {
            "info": {},
            "images": [_Image(image.id, image.name, image.width, image.height) for image in catalogue.images],
            "categories": catalogue.classes,
            "annotations": [{"id": number} | entry(region) for number, region in enumerate(regions, 1)],
        }
    )


def _sized_by_mask(box: Box, area: float) -> bool:
    """Writing the box of such a detection would move it to another size class."""
    return area != box[2] * box[3]
