"""Truth from files, with the images that it covers."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import counted, some
from judging.evaluation.names import SPLITS
from judging.evaluation.regions import formats
from judging.evaluation.regions.data import Catalogue, Category, Dataset, Ints, Picture
from judging.evaluation.regions.formats import lists, names
from judging.evaluation.regions.formats.files import Files
from judging.evaluation.regions.formats.reading import Reading
from judging.evaluation.regions.mapping import Mapping, class_rows


class Truth(NamedTuple):
    """`dataset` has the known images and classes, then any new classes. `source` is the files' own."""

    dataset: Dataset
    covered: list[int]
    source: Catalogue
    # For each image of `source`, its position in `dataset`, or -1.
    positions: Ints
    mapping: Mapping


def load_truth(
    files: Files, known: Catalogue | None, reading: Reading, drawn: Container[int] | None = None
) -> Truth:
    """`drawn` is for a study: the images that somebody has outlined, which no guess may call empty."""
    kind, source = formats.format_of(files, False), formats.read(files, known, False, reading)
    target = source.catalogue
    if known:
        target = replace(target, images=known.images, classes=_with_new(known, target))
    regions, positions = formats.align(source, target, drawn is not None, reading)
    absent = [each.name for each, at in zip(source.catalogue.images, positions, strict=True) if at < 0]
    if len(absent) == len(positions):
        raise InputError(
            f"None of its images is among the pictures. The first is named {absent[0]}, "
            f"and the pictures have names like {some([each.name for each in target.images[:2]])}."
        )
    covered = positions[positions >= 0].tolist()
    if kind == "YOLO text":
        covered += _backgrounds(files, target, set(covered), drawn, reading)
    kept = source._replace(regions=source.regions[positions[source.regions.image] >= 0])
    classes = class_rows(kept, dataset := Dataset(target, regions), kind, reading)
    mapping = Mapping(kind, len(regions), len(covered), reading, classes, absent)
    if len(regions) and np.mean(regions.crowd) > 0.5:
        mapping.warnings.append("Most of the regions are marked as crowds, which scores ignore.")
    return Truth(dataset, sorted(covered), source.catalogue, positions, mapping)


def _with_new(known: Catalogue, source: Catalogue) -> list[Category]:
    if not known.classes:
        return list({names.class_key(each.name): each for each in source.classes}.values())
    taken = {names.class_key(each.name) for each in known.classes}
    new = {key: each for each in source.classes if (key := names.class_key(each.name)) not in taken}
    return [*known.classes, *new.values()]


def _backgrounds(
    files: Files, target: Catalogue, labelled: set[int], drawn: Container[int] | None, reading: Reading
) -> list[int]:
    """YOLO leaves out the label file of a picture with no objects."""
    finder = names.finders(target)[0].names
    listed = {min(found) for found in map(finder.find, lists.listed_images(files)) if len(found) == 1}
    splits = {_split(target.images[at]) for at in labelled}
    candidates = listed or {at for at, each in enumerate(target.images) if _split(each) in splits}
    empty = [at for at in sorted(candidates - labelled) if at not in (drawn or ())]
    if not empty:
        return []
    reason = f"There {'is' if len(empty) == 1 else 'are'} {counted(len(empty), 'such picture')}: "
    reason += f"{some([target.images[at].name for at in empty])}."
    # A study may hold many more pictures than the data set that is being imported.
    unclear = drawn is not None and not listed and len(empty) > 3 * len(labelled)
    answer = reading.decide("backgrounds", "" if unclear else "empty", reason, doubtful=unclear)
    return empty if answer == "empty" else []


def _split(picture: Picture) -> str:
    return next((SPLITS[part] for part in picture.name.lower().split("/")[-2::-1] if part in SPLITS), "")
