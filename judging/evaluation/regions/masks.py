"""Between a region's three forms: box, polygons and run lengths."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import library
from judging.evaluation.regions.data import (
    Box,
    Catalogue,
    Flags,
    Mask,
    Picture,
    Polygons,
    Regions,
    Rle,
    corners,
    from_corners,
)


def rectangle(box: Box) -> Polygons:
    left, top, right, bottom = corners(box)
    return [[left, top, right, top, right, bottom, left, bottom]]


def run_lengths(mask: Mask | None, box: Box, picture: Picture) -> Rle:
    """A region with no mask counts as its filled box."""
    if isinstance(mask, dict):
        return mask
    if not (picture.width and picture.height):
        raise InputError(f"image {picture.name} has no stated width and height, which masks need")
    if not mask:
        edges = zip(corners(box), (picture.width, picture.height) * 2, strict=True)
        left, top, right, bottom = (min(max(edge, 0), most) for edge, most in edges)
        mask = rectangle((left, top, right - left, bottom - top))
    return library.rasterise(mask, picture.height, picture.width)


def filled(regions: Regions, catalogue: Catalogue, keep_polygons: bool = False) -> Regions:
    """The same regions, each with a mask as run lengths."""
    mask, ready = regions.mask.copy(), (dict, list) if keep_polygons else dict
    rows = np.flatnonzero(~np.fromiter(map(isinstance, mask, repeat(ready)), bool, len(mask)))
    for row, box, image in zip(
        rows.tolist(), regions.box[rows].tolist(), regions.image[rows].tolist(), strict=True
    ):
        mask[row] = run_lengths(mask[row], box, catalogue.images[image])
    return replace(regions, mask=mask)


def extent(mask: Mask, picture: Picture) -> tuple[Box, float]:
    """The box around a mask, and its area in pixels."""
    runs = [run_lengths(mask, (0, 0, 0, 0), picture)]
    area = library.areas(runs).item()
    if isinstance(mask, dict):
        return tuple(library.boxes(runs)[0].tolist()), area
    points = np.concatenate(mask).reshape(-1, 2)
    return from_corners(*points.min(axis=0).tolist(), *points.max(axis=0).tolist()), area


def fault(mask: Mask, picture: Picture) -> str | None:
    """What is wrong with a mask on this picture. Malformed or overlong compressed runs fail when measured."""
    if isinstance(mask, dict):
        height, width = mask["size"]
        if picture.width and (width, height) != (picture.width, picture.height):
            return f"its mask is {width} × {height}, but {picture.name} is {picture.width} × {picture.height}"
        counts = mask["counts"]
        if (
            library.stops_short(mask)
            if isinstance(counts, str)
            else sum(counts) != width * height or min(counts, default=0) < 0
        ):
            return f"its run lengths do not add up to {width} × {height} pixels"
        return None
    # Filling a polygon takes time and memory by its perimeter, wherever that lies.
    reach = 2 * max(picture.width, picture.height) or np.inf
    for polygon in mask:
        if len(polygon) % 2 or len(polygon) < 6:
            return f"a polygon needs the x and y of three points or more, and has {len(polygon)} numbers"
        if min(polygon) < -reach or max(polygon) > reach:
            return f"its polygon lies far outside {picture.name}"
    return None


def encode(pixels: Flags, left: int, top: int, picture: Picture) -> Rle:
    """Run lengths over the whole picture, from the part of it whose corner is at (left, top)."""
    columns, rows = np.nonzero(np.diff(pixels.T, axis=1, prepend=False, append=False))
    edges, repeats = np.unique((columns + left) * picture.height + rows + top, return_counts=True)
    # A run that ends a column and one that starts the next are the same run.
    counts = np.diff(edges[repeats == 1], prepend=0, append=picture.height * picture.width)
    runs = counts.tolist() if counts[-1] else counts[:-1].tolist()
    return library.union([{"size": (picture.height, picture.width), "counts": runs}])


def cropped(mask: Rle) -> tuple[Flags, int, int]:
    """The pixels inside the mask's box, with the left and top of that box."""
    left, top, width, height = library.boxes([mask])[0].astype(int).tolist()
    return np.ascontiguousarray(library.decode(mask)[top : top + height, left : left + width]), left, top
