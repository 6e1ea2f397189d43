"""Reading and writing regions. A set of files shows its format by its extensions and its columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import some
from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Catalogue, Dataset, Ints, Picture, Regions
from judging.evaluation.regions.formats import coco, coco_export, lists, names, png, voc, yolo
from judging.evaluation.regions.formats.files import Files, naming, with_suffix
from judging.evaluation.regions.formats.reading import Reading


class Writer(NamedTuple):
    title: str
    holds: str
    write: Callable[[Dataset, bool], Files]


WRITERS = {
    "coco": Writer("COCO JSON", "boxes, polygons, brush masks, crowds and flags", coco_export.write),
    "voc": Writer("VOC", "boxes and the difficult flag; a crowd is written as difficult", voc.write),
    "yolo": Writer("YOLO boxes", "boxes, with no flags and no crowds", yolo.write),
    "yolo-outlines": Writer(
        "YOLO outlines",
        "one polygon per region, with no flags and no crowds",
        partial(yolo.write, outlines=True),
    ),
    "png": Writer("Semantic PNG", "the class of each pixel; difficult objects are void", png.write),
}


def coco_documents(files: Files) -> Files:
    """Label Studio puts a `notes.json` beside the YOLO files that it exports."""
    documents = with_suffix(files, ".json")
    notes = [names.bare(name) for name in documents] == ["notes.json"] and lists.label_texts(files)
    return {} if notes else documents


def format_of(files: Files, scored: bool) -> str:
    if with_suffix(files, ".xml"):
        return "VOC XML"
    if coco_documents(files):
        return "COCO JSON"
    if texts := lists.label_texts(files):
        return "VOC text" if scored and not yolo.recognises(texts) else "YOLO text"
    if with_suffix(files, ".png"):
        return "semantic PNG"
    raise InputError("found no COCO .json, VOC .xml, YOLO .txt or semantic .png files")


def read(
    files: Files, against: Catalogue | None = None, scored: bool = False, reading: Reading | None = None
) -> Dataset:
    """Truth or, if `scored`, detections. `against` supplies what a format leaves unsaid."""
    kind, reading = format_of(files, scored), reading or Reading()
    if kind == "COCO JSON":
        (name, data), *others = sorted(coco_documents(files).items())
        if others:
            given = some([name, *(other for other, _ in others)])
            raise InputError(f"give one COCO file, not {len(others) + 1}: {given}")
        listed = lists.class_list(files) if scored else None
        with naming(name):
            return coco.read(data, listed, against, scored, reading)
    if kind == "semantic PNG":
        return png.read(files, against, scored, reading)
    if kind == "VOC XML":
        if scored:
            raise InputError(
                "VOC XML has no confidences: give detections as `class score left top right bottom`"
            )
        return voc.read_truth(files, reading)
    if not against:
        raise InputError(f"{kind} does not state the sizes of its pictures")
    if kind == "VOC text":
        return Dataset(against, voc.read_detections(lists.label_texts(files), against, reading))
    return yolo.read(files, against, scored, reading)


class Aligned(NamedTuple):
    regions: Regions
    # For each image of the file, its position in the target, or -1 if it is not there.
    images: Ints


def align(
    dataset: Dataset,
    target: Catalogue,
    leave_out_unknown_images: bool = False,
    reading: Reading | None = None,
) -> Aligned:
    """Point regions into another catalogue, by the names of their images and classes."""
    source, regions = dataset
    if source is target:
        return Aligned(regions, np.arange(len(target.images)))
    images, classes = names.finders(target, reading)
    used, claimed = set(regions.image.tolist()), dict[int, Picture]()
    image = np.full(len(source.images), -1)
    for row, picture in enumerate(source.images):
        try:
            # Where a COCO file gives no file name, the id is all there is to go by.
            nameless = isinstance(picture.id, int) and picture.name == str(picture.id)
            position = images.by_id(picture.id) if nameless else images.by_name(picture.name)
        except names.UnknownName:
            if row in used and not leave_out_unknown_images:
                raise
            continue
        _require_same_size(picture, target.images[position])
        if (first := claimed.setdefault(position, picture)) is not picture:
            raise InputError(f"{first.name} and {picture.name} both mean {target.images[position].name}")
        image[row] = position
    regions = regions[image[regions.image] >= 0]
    # Where the file states no size, its masks have yet to be held against the picture.
    unsized = np.array([not (picture.width and picture.height) for picture in source.images], bool)
    for region in regions[unsized[regions.image]]:
        if region.mask and (cause := masks.fault(region.mask, target.images[image[region.image]])):
            raise InputError(f"{source.images[region.image].name}: {cause}")
    category = np.zeros(len(source.classes), np.int64)
    for row in np.unique(regions.category).tolist():
        category[row] = classes.by_name(source.classes[row].name)
    return Aligned(replace(regions, image=image[regions.image], category=category[regions.category]), image)


def _require_same_size(stated: Picture, real: Picture) -> None:
    size, true_size = (stated.width, stated.height), (real.width, real.height)
    if all(size) and all(true_size) and size != true_size:
        hint = ", so it was outlined before being turned upright" if size == true_size[::-1] else ""
        raise InputError(
            f"{stated.name} is stated as {size[0]} × {size[1]} pixels, "
            f"but the picture is {true_size[0]} × {true_size[1]}{hint}"
        )
