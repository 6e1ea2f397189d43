"""Files read against a study, with nothing stored yet. The preview shows this, and the job stores it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions.data import Dataset, Regions
from judging.evaluation.regions.formats.files import Files
from judging.evaluation.regions.formats.reading import Reading
from judging.evaluation.regions.loading_detections import Loader
from judging.evaluation.regions.loading_truth import Truth, load_truth
from judging.evaluation.regions.mapping import Mapping
from judging.regions import numbering, shapes, truth
from judging.regions.layout import Layout, layout_of
from judging.studies.models import Study


@dataclass(frozen=True)
class Prepared:
    """`dataset` has the images of `layout`, and its classes before any new ones."""

    layout: Layout
    dataset: Dataset
    mapping: Mapping
    truth: Truth | None = None
    # For detections: the truth that they will be scored against, and how many are on images of no concern.
    known: Regions | None = None
    dropped: int = 0

    @property
    def new_classes(self) -> Sequence[str]:
        return [each.name for each in self.dataset.catalogue.classes[len(self.layout.topic_ids) :]]

    @property
    def digest(self) -> str:
        """Changes if a region would land on another image, class or place."""
        catalogue, regions = self.dataset
        image_ids, digest = np.array(self.layout.image_ids), hashlib.sha256()
        for part in (image_ids[regions.image], regions.box, regions.crowd, regions.score):
            digest.update(part.tobytes())
        covered = sorted(image_ids[self.truth.covered].tolist()) if self.truth else []
        digest.update(
            repr((covered, [catalogue.classes[at].name for at in regions.category.tolist()])).encode()
        )
        return digest.hexdigest()


def prepare(study: Study, given: Files, scored: bool, reading: Reading) -> Prepared:
    layout = layout_of(study, study.all_images)
    return (_detections if scored else _truth)(study, layout, given, reading)


def _truth(study: Study, layout: Layout, given: Files, reading: Reading) -> Prepared:
    busy = set(
        study.sheets.exclude(drawing=None).exclude(drawing__shapes="[]").values_list("image", flat=True)
    )
    drawn = {at for at, pk in enumerate(layout.image_ids) if pk in busy}
    found = load_truth(given, layout.catalogue, reading, drawn)
    return Prepared(layout, found.dataset, found.mapping, found)


def _detections(study: Study, layout: Layout, given: Files, reading: Reading) -> Prepared:
    if not layout.topic_ids:
        raise InputError("The study has no classes yet. Import the truth first, or add them under Classes.")
    outlines = truth.counting(truth.outlines_of(study))
    known = layout.place(shapes.to_regions((key, each.shapes) for key, each in outlines.items()))
    ids, ordered = numbering.id_sets(study, layout), numbering.has_class_list(study)
    found = Loader(given, Dataset(layout.catalogue, known), ids, ordered).load(reading)
    dataset = Dataset(layout.catalogue, found.regions)
    return Prepared(layout, dataset, found.mapping, known=known, dropped=found.dropped)
