"""COCO JSON's fields, and what Ultralytics, Roboflow and CVAT mean by them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from cbir_common.wording import counted
from judging.evaluation.regions.data import Category, Mask
from judging.evaluation.regions.formats.names import bare, id_text, stem
from judging.evaluation.regions.formats.reading import Reading

Id = int | float | str
MAX_CLASSES = 100_000


class Entry(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    file_name: str | None = None
    bbox: tuple[float, ...] | None = None
    segmentation: Mask | None = None
    area: float | None = None
    score: float | None = None
    iscrowd: bool | float | None = None
    difficult: bool | float | None = None
    box_only: bool | float | None = None
    attributes: Any = None


class Image(msgspec.Struct):
    id: int | str
    file_name: str | None = None
    width: int | None = None
    height: int | None = None


class Class(msgspec.Struct):
    id: int | str
    name: str | int | None = None
    supercategory: Any = None


class DataSet(msgspec.Struct):
    images: list[Image] = []
    categories: list[Class] = []
    annotations: list[Entry] = []
    licenses: Any = None


def drop_roboflow_heading(document: DataSet) -> None:
    """Roboflow's class 0 is the name of the project. Its YOLO exports and models count without it."""
    heading = next((each for each in document.categories if each.id == 0), None)
    others = [each for each in document.categories if each is not heading]
    if not (heading and others) or any(entry.category_id == 0 for entry in document.annotations):
        return
    if all(each.supercategory == heading.name for each in others) or all(
        ".rf." in (image.file_name or "") for image in document.images
    ):
        document.categories = others


def settle_crowds(document: DataSet, reading: Reading) -> None:
    """CVAT sets `iscrowd` on whatever was painted with the brush, and has no other use for it."""
    painted = [each for each in document.annotations if each.iscrowd and isinstance(each.segmentation, dict)]
    if not painted:
        return
    by_cvat = document.licenses == [{"name": "", "id": 0, "url": ""}] or all(
        isinstance(each.attributes, dict) and "occluded" in each.attributes for each in painted
    )
    marked = f"{len(painted):,} of {counted(len(document.annotations), 'region')}"
    if by_cvat:
        answer = reading.decide("crowds", "objects", f"CVAT marks every brush mask so: here {marked}.")
    else:
        answer = reading.decide("crowds", "crowds", f"The file marks {marked} so.")
    for each in painted if answer == "objects" else ():
        own = each.attributes if isinstance(each.attributes, dict) else {}
        each.iscrowd = own.get("iscrowd") in (True, "true", "1")


def ultralytics_classes(entries: Sequence[Entry], known: Sequence[Category]) -> list[str] | None:
    """For a `predictions.json`, the likely names of the classes from 1 up; for other results, None.

    Ultralytics counts the model's classes from 1, and uses the truth's ids only for COCO itself.
    """
    if not entries or not all(entry.file_name for entry in entries):
        return None
    for key, name in {(entry.image_id, entry.file_name or "") for entry in entries}:
        if id_text(key).lstrip("0") != stem(bare(name)).lstrip("0"):
            return None
    used = {entry.category_id for entry in entries}
    if not all(isinstance(each, int) and 0 < each < MAX_CLASSES for each in used):
        return None
    by_id = {each.id: each.name for each in known}
    if 0 in by_id or not used <= by_id.keys():
        return [each.name for each in known]
    highest = max(each for each in by_id if isinstance(each, int) and each < MAX_CLASSES)
    return [by_id.get(number, f"(no class {number})") for number in range(1, highest + 1)]
