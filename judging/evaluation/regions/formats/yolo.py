"""YOLO text: a file per image, a line per box or polygon, in fractions of the picture."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import masks
from judging.evaluation.regions.data import (
    Catalogue,
    Category,
    Dataset,
    Picture,
    Region,
    Regions,
    from_corners,
)
from judging.evaluation.regions.formats import lists, names
from judging.evaluation.regions.formats.coco_dialects import MAX_CLASSES
from judging.evaluation.regions.formats.files import Files, lines, naming, number, written
from judging.evaluation.regions.formats.reading import CLASSES, Reading
from judging.evaluation.regions.formats.yolo_rows import Columns

# Detectors overshoot the edge a little. Anything beyond this is in pixels, or in another column order.
SLACK = 0.25


def recognises(texts: Files) -> bool:
    """Whether the lines are a class number and fractions, where VOC's have a name and pixels."""
    rows = (line.split() for name, data in texts.items() for _, line in lines(name, data))
    try:
        starts = [[float(word) for word in row[:5]] for row in islice(rows, 20)]
    except ValueError:
        return False
    return any(all(abs(value) < 2 for value in start[1:]) for start in starts)


def read(files: Files, against: Catalogue, scored: bool, reading: Reading) -> Dataset:
    """Class numbers count from 0. Where nothing names them, a number is its own name."""
    images, _ = names.finders(against, reading)
    listed = lists.class_list(files)
    unordered = any(each.id == each.name and not each.name.isdecimal() for each in against.classes)
    if unordered and not (listed or reading.stated.get(CLASSES)):
        raise InputError(f"YOLO numbers its classes: add a {lists.CLASS_LIST} that names them in order")
    classes = names.categories(reading.class_names(listed, [each.name for each in against.classes], 0))
    parsed, seen = [], dict[Picture, None]()
    for name, data in lists.label_texts(files).items():
        with naming(name):
            picture = _picture(names.stem(name), images, against)
            if not (picture.width and picture.height):
                raise InputError(f"the size of {picture.name} is not stated, and YOLO's fractions need it")
            if picture in seen:
                raise InputError(f"another file is also about {picture.name}")
        seen[picture] = None
        for place, line in lines(name, data):
            with naming(place):
                first, *values = (number(word, "each value") for word in line.split())
                parsed.append((place, len(seen) - 1, picture, _class(first, len(classes)), values))
    columns = Columns([values for *_, values in parsed], scored, _keypoints(files), reading)
    rows = []
    for place, image, picture, category, values in parsed:
        with naming(place):
            rows.append(_region(image, picture, category, *columns.split(values)))
    if not classes:
        classes = [
            Category(each, str(each)) for each in range(max((r.category for r in rows), default=0) + 1)
        ]
    return Dataset(Catalogue(list(seen), classes), Regions.of(rows))


def _keypoints(files: Files) -> int | None:
    match lists.setting(files, "kpt_shape"):
        case [str(points), str(each)] if points.isdecimal() and each in ("2", "3"):
            return int(points[:6]) * int(each)
    return None


def _class(value: float, count: int) -> int:
    if not (value.is_integer() and 0 <= value < (count or MAX_CLASSES)):
        raise InputError(
            f"unknown class {value:g}: class numbers run from 0 to {(count or MAX_CLASSES) - 1}. "
            f"If there are more classes, give the class list: a {lists.CLASS_LIST} or data.yaml"
        )
    return int(value)


def _picture(key: str, images: names.Finder, against: Catalogue) -> Picture:
    try:
        return against.images[images.by_name(key)]
    except names.UnknownName:
        # A stand-in, which `align` refuses or leaves out as it does an unknown image of any format.
        return Picture(key, key, 1, 1)


def _region(image: int, picture: Picture, category: int, values: list[float], score: float) -> Region:
    if len(values) == 4:
        x, y, width, height = values
        if min(width, height) < 0:
            raise InputError(f"the box has a negative {'width' if width < 0 else 'height'}")
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    if min(values) < -SLACK or max(values) > 1 + SLACK:
        raise InputError("the region lies outside the picture: YOLO's coordinates are fractions from 0 to 1")
    points = [value * (picture.width, picture.height)[axis % 2] for axis, value in enumerate(values)]
    if len(points) == 4:
        box = from_corners(*points)
        return Region(image, category, box, box[2] * box[3], score=score)
    polygons = [[round(value, 6) for value in points]]
    return Region(image, category, *masks.extent(polygons, picture), polygons, score)


def write(dataset: Dataset, scored: bool, outlines: bool = False) -> Files:
    """YOLO has no flags: a crowd is left out, and a difficult object is written like any other."""
    catalogue, regions = dataset
    by_image = regions[~regions.crowd].by_image()
    labels = [category.name for category in catalogue.classes]
    files = lists.write_class_list(labels)
    if not scored:
        files |= lists.write_settings(labels, [picture.name for picture in catalogue.images])
    for position, name in enumerate(names.file_names(catalogue.images, ".txt")):
        picture, text = catalogue.images[position], ""
        for region in by_image.get(position, []):
            left, top, width, height = region.box
            points = (
                _outline(region, picture) if outlines else [left + width / 2, top + height / 2, width, height]
            )
            fractions = np.reshape(points, (-1, 2)) / [picture.width, picture.height]
            words = [str(region.category), *(written(value, 14) for value in fractions.flat)]
            text += " ".join([*words, repr(region.score)] if scored else words) + "\n"
        files[name] = text.encode()
    return files


def _outline(region: Region, picture: Picture) -> Sequence[float]:
    """One polygon: pieces and holes are joined to the first point by bridges of no width."""
    rings: Sequence[Sequence[float]]
    if isinstance(region.mask, dict):
        from skimage.measure import approximate_polygon, find_contours

        pixels, left, top = masks.cropped(region.mask)
        traced = (approximate_polygon(ring, 0.01) for ring in find_contours(np.pad(pixels, 1), 0.5))
        rings = [(ring[:-1, ::-1] + [left - 0.5, top - 0.5]).ravel().tolist() for ring in traced]
    else:
        rings = region.mask or []
    first, *others = rings or masks.rectangle(region.box)
    joined = list(first)
    for ring in others:
        joined += [*first[:2], *ring, *ring[:2]]
    return joined + (list(first[:2]) if others else [])
