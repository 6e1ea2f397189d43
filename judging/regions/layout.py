"""A study's images and classes as a catalogue, and the way between its positions and database ids."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import QuerySet

from cbir_common.errors import InputError
from judging.evaluation.regions.data import Catalogue, Category, Ints, Picture, Regions
from judging.evaluation.regions.formats.coco import in_id_order
from judging.regions.models import Numbering
from judging.regions.shapes import Shape
from judging.studies.models import Study, Topic
from retrieval.collections import pictures
from retrieval.collections.models import Image


@dataclass(frozen=True)
class Layout:
    catalogue: Catalogue
    image_ids: list[int]
    topic_ids: list[int]

    def place(self, stored: Regions) -> Regions:
        """From database ids to positions, leaving out the regions of other images."""
        stored = stored[np.isin(stored.image, self.image_ids)]
        image, category = (
            _positions(stored.image, self.image_ids),
            _positions(stored.category, self.topic_ids),
        )
        return replace(stored, image=image, category=category)

    def only(self, image_ids: Container[int]) -> "Layout":
        kept = {
            pk: each
            for pk, each in zip(self.image_ids, self.catalogue.images, strict=True)
            if pk in image_ids
        }
        return Layout(replace(self.catalogue, images=list(kept.values())), list(kept), self.topic_ids)

    def shapes(self, regions: Regions) -> Iterator[tuple[int, list[Shape]]]:
        """By image id."""
        for image, found in regions.by_image().items():
            yield (
                self.image_ids[image],
                [Shape.of(region, self.topic_ids[region.category]) for region in found],
            )


def _positions(ids: Ints, known: Sequence[int]) -> Ints:
    order = np.argsort(known)
    return order[np.searchsorted(known, ids, sorter=order)]


def picture_of(image: Image) -> Picture:
    blob = pictures.picture_of(image)
    return Picture(image.pk, image.name, blob.width, blob.height)


def numbering_of(study: Study) -> Numbering:
    return Numbering.objects.filter(study=study).defer("earlier").first() or Numbering(study=study)


def layout_of(
    study: Study,
    images: QuerySet[Image] | None = None,
    numbering: Numbering | None = None,
    topics: QuerySet[Topic] | None = None,
) -> Layout:
    """Ids are those of imported COCO truth. What it does not list is numbered on from its last id."""
    images, numbering = study.images if images is None else images, numbering or numbering_of(study)
    rows = study.scales.filter(image__in=images).values_list("image", "per_pixel", "unit")
    scales = {image_id: scale for image_id, *scale in rows}
    last_image = _highest([*numbering.images.values(), *(absent[0] for absent in numbering.absent)])
    pictures = {
        Picture(numbering.images.get(str(pk), last_image + pk), name, width, height, *scales.get(pk, ())): pk
        for pk, name, width, height in images.values_list("pk", "name", "blob__width", "blob__height")
    }
    last_class = _highest(list(numbering.classes.values()))
    topics = study.topics.all() if topics is None else topics
    classes = {
        Category(numbering.classes.get(str(pk), last_class + number), title): pk
        for number, (pk, title) in enumerate(topics.values_list("pk", "title"), 1)
    }
    catalogue = Catalogue(in_id_order(pictures), in_id_order(classes), numbering.one_based)
    return Layout(
        catalogue,
        [pictures[each] for each in catalogue.images],
        [classes[each] for each in catalogue.classes],
    )


def require_classes(study: Study, layout: Layout) -> None:
    if not set(layout.topic_ids) <= set(study.topics.values_list("pk", flat=True)):
        raise InputError("A class was deleted while the files were being read. Try again.")


def _highest(ids: Sequence[Any]) -> int:
    return max((int(each) for each in ids if str(each).isdecimal() and len(str(each)) < 30), default=0)
