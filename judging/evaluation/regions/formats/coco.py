"""COCO JSON: a data set with polygons, run lengths and crowds, or a list of results."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import (
    Catalogue,
    Category,
    Dataset,
    Flags,
    Floats,
    Ints,
    Picture,
    Regions,
)
from judging.evaluation.regions.formats import coco_dialects as dialects
from judging.evaluation.regions.formats import names
from judging.evaluation.regions.formats.coco_dialects import DataSet, Entry, Id
from judging.evaluation.regions.formats.reading import CLASSES, Reading

Named = TypeVar("Named", Picture, Category)
MAX_SIDE = 1 << 16
_NO_BOX = (np.nan,) * 4


def read(
    data: bytes, listed: list[str] | None, against: Catalogue | None, scored: bool, reading: Reading
) -> Dataset:
    """A data set brings its own catalogue; the ids in a list of results are those of `against`."""
    document = _parse(data.removeprefix(codecs.BOM_UTF8))
    entries = document if isinstance(document, list) else document.annotations
    if isinstance(document, DataSet) and document.images and document.categories:
        dialects.drop_roboflow_heading(document)
        if not scored:
            dialects.settle_crowds(document, reading)
        catalogue = _catalogue(document)
        keys = list(map(attrgetter("image_id"), entries))
        return Dataset(
            catalogue, _regions(entries, catalogue, scored, keys, names.finders(catalogue)[0].by_id)
        )
    if against and scored and (isinstance(document, list) or entries):
        return _results(entries, listed, against, reading)
    raise InputError('it is not a COCO data set, which lists "images", "categories" and "annotations"')


def _results(entries: list[Entry], listed: list[str] | None, against: Catalogue, reading: Reading) -> Dataset:
    """A file name wins over the id beside it, which Ultralytics makes up from that name."""
    likely = dialects.ultralytics_classes(entries, against.classes)
    if likely or reading.stated.get(CLASSES):
        first = 0 if any(entry.category_id == 0 for entry in entries) else 1
        numbered = enumerate(reading.class_names(listed, likely or [], first), first)
        against = replace(against, classes=[Category(*each) for each in numbered])
    images, _ = names.finders(against, reading)
    keys = [entry.file_name or entry.image_id for entry in entries]
    named = {entry.file_name for entry in entries}
    by_names = reading.decide("ids", "truth", "COCO results refer to their truth by id.") == "names"
    if None in named and _could_be_names(dict.fromkeys(keys), images):
        reading.allow("ids", "names")

    def find(key: Id) -> int:
        return images.by_name(names.id_text(key)) if by_names or key in named else images.by_id(key)

    return Dataset(against, _regions(entries, against, True, keys, find))


def _could_be_names(keys: Collection[Id], images: names.Finder) -> bool:
    """Whether each id is also a picture's name, and some of them another picture's."""

    def own(text: str) -> bool:
        name = images.things[images.ids[text]].name if text in images.ids else "?"
        return names.bare(name).rpartition(".")[0].lstrip("0") == text.lstrip("0")

    texts = [text for text in map(names.id_text, keys) if not own(text)]
    return bool(texts) and all(text.isdecimal() and len(images.names.find(text)) == 1 for text in texts)


def _parse(data: bytes) -> DataSet | list[Entry]:
    try:
        return msgspec.json.decode(data, type=DataSet | list[Entry], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"it is not COCO JSON: {error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        position = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(position[1]) if position else len(data)) + 1
        raise InputError(f"line {line}: it is not valid UTF-8 JSON: {error}") from error


def _catalogue(document: DataSet) -> Catalogue:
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


def _regions(
    entries: list[Entry],
    catalogue: Catalogue,
    scored: bool,
    image_keys: list[Id],
    find_image: Callable[[Id], int],
) -> Regions:
    def column(field: str, kind: type) -> Any:
        return np.fromiter(map(attrgetter(field), entries), kind, len(entries))

    def refuse(row: int, cause: object) -> InputError:
        entry, kind = entries[row], "detection" if scored else "annotation"
        return InputError(f"{kind} {row + 1} (image {entry.image_id}, class {entry.category_id}): {cause}")

    def require(sound: Flags, cause: Callable[[Entry], str]) -> None:
        if not sound.all():
            raise refuse(row := int(np.argmin(sound)), cause(entries[row]))

    def positions(keys: list[Id], find: Callable[[Id], int]) -> Ints:
        found = {}
        for key in dict.fromkeys(keys):
            try:
                found[key] = find(key)
            except InputError as error:
                raise refuse(keys.index(key), error) from error
        return np.fromiter(map(found.__getitem__, keys), np.int64, len(keys))

    image = positions(image_keys, find_image)
    category = positions(list(map(attrgetter("category_id"), entries)), names.finders(catalogue)[1].by_id)
    stated = [entry.bbox or _NO_BOX for entry in entries]
    require(np.fromiter(map(len, stated), int) == 4, lambda entry: "its bbox must have four numbers")
    box = np.fromiter(chain.from_iterable(stated), float, 4 * len(stated)).reshape(-1, 4)
    mask = column("segmentation", object)
    if not scored:
        mask[column("box_only", bool)] = None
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
