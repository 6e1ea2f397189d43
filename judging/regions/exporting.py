"""Truth and detections as files."""

import io
import zipfile

from django.utils.text import slugify

from cbir_common.errors import InputError
from judging.evaluation.regions import formats
from judging.evaluation.regions.data import Dataset
from judging.regions import shapes, truth
from judging.regions.layout import layout_of
from judging.regions.region_sets import stored_detections
from judging.runs.models import Run
from judging.studies.models import Study


def export_truth(study: Study, kind: str, author: str = "") -> tuple[str, bytes]:
    """A file's name and content. An image with no finished outline is not in it, as it is not "empty"."""
    outlines = truth.counting(truth.outlines_of(study), author)
    if not outlines:
        raise InputError("No image has a finished outline yet.")
    layout = layout_of(study).only(outlines)
    regions = layout.place(shapes.to_regions((key, outlines[key].shapes) for key in layout.image_ids))
    return _as_file(
        f"{study.name} {author or 'truth'}", kind, Dataset(layout.catalogue, regions), scored=False
    )


def export_run(run: Run, kind: str, confidence: float, everywhere: bool = False) -> tuple[str, bytes]:
    """`confidence` applies to PNG alone, the one format that cannot carry it.

    It covers the images of the truth's export, so that the two score as the study does.
    """
    layout, outlines = layout_of(run.study), truth.counting(truth.outlines_of(run.study))
    if outlines and not everywhere:
        layout = layout.only(outlines)
    found = layout.place(stored_detections(run.pk, run.finished))
    found = found[found.score >= confidence] if kind == "png" else found
    return _as_file(f"{run.study.name} {run.name}", kind, Dataset(layout.catalogue, found), scored=True)


def _as_file(title: str, kind: str, dataset: Dataset, scored: bool) -> tuple[str, bytes]:
    written, name = (
        formats.WRITERS[kind].write(dataset, scored),
        slugify(f"{title} {kind}", allow_unicode=True),
    )
    if kind == "coco":
        return f"{name}.json", next(iter(written.values()))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in written.items():
            archive.writestr(member, data)
    return f"{name}.zip", packed.getvalue()
