"""YOLO text: a file per image, a line per box or polygon, in fractions of the picture.

A detection's confidence ends its line, as Ultralytics writes it.
"""

from collections.abc import Sequence

import numpy as np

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
from judging.evaluation.regions.formats import names
from judging.evaluation.regions.formats.files import Files, lines, naming, number, written
from retrieval.errors import InputError

MAX_CLASSES = 100_000
# Detectors overshoot the edge a little. Anything beyond this is in pixels, or in another column order.
SLACK = 0.25


def recognises(texts: Files) -> bool:
    """Whether the lines are a class number and fractions, where VOC's have a name and pixels."""
    rows = (line.split() for name, data in texts.items() for _, line in lines(name, data))
    first = next(rows, None)
    if first is None or not first[0].isdecimal():
        return False
    return all(
        word.lstrip("-").startswith(("0", "1.", ".")) or word == "1" or "e-" in word for word in first[1:]
    )


def read(texts: Files, listed: list[str] | None, against: Catalogue, scored: bool) -> Dataset:
    """Class numbers count from 0 in `listed`, else in `against`; with neither, a number is its own name."""
    images, _ = names.finders(against)
    classes = names.categories(listed) if listed else list(against.classes)
    if any(category.id == category.name and not category.name.isdecimal() for category in classes):
        raise InputError(f"YOLO numbers its classes: add a {names.CLASS_LIST} that names them in order")
    rows, seen = [], dict[Picture, None]()
    for name, data in texts.items():
        with naming(name):
            picture = _picture(names.stem(name), images, against)
            if not (picture.width and picture.height):
                raise InputError(f"the size of {picture.name} is not stated, and YOLO's fractions need it")
            if picture in seen:
                raise InputError(f"another file is also about {picture.name}")
        seen[picture] = None
        for place, line in lines(name, data):
            with naming(place):
                rows.append(_region(line.split(), len(seen) - 1, picture, len(classes), scored))
    if not classes:
        classes = [
            Category(each, str(each)) for each in range(max((r.category for r in rows), default=0) + 1)
        ]
    return Dataset(Catalogue(list(seen), classes), Regions.of(rows))


def _picture(key: str, images: names.Finder, against: Catalogue) -> Picture:
    try:
        return against.images[images.by_name(key)]
    except names.UnknownName:
        # A stand-in, which `align` refuses or leaves out as it does an unknown image of any format.
        return Picture(key, key, 1, 1)


def _region(words: list[str], image: int, picture: Picture, classes: int, scored: bool) -> Region:
    category, *values = (number(word, "each value") for word in words)
    if not (category.is_integer() and 0 <= category < (classes or MAX_CLASSES)):
        raise InputError(
            f"unknown class {words[0]}: class numbers run from 0 to {(classes or MAX_CLASSES) - 1}"
        )
    score = values.pop() if scored and values else 1.0
    if len(values) % 2 or len(values) < 4:
        layout = "`class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`"
        raise InputError(f"expected {layout}, {'then the confidence' if scored else 'with no confidence'}")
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
        return Region(image, int(category), box, box[2] * box[3], score=score)
    polygons = [[round(value, 6) for value in points]]
    return Region(image, int(category), *masks.extent(polygons, picture), polygons, score)


def write(dataset: Dataset, scored: bool, outlines: bool = False) -> Files:
    """YOLO has no flags: a crowd is left out, and a difficult object is written like any other."""
    catalogue, regions = dataset
    by_image = regions[~regions.crowd].by_image()
    files = names.write_class_list(category.name for category in catalogue.classes)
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
