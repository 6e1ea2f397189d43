"""Truth and detections from files. The files are read by a job, which stores all of them or nothing."""

import uuid
import zipfile
from dataclasses import astuple, replace
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import OuterRef
from django.utils import timezone

from judging.evaluation.regions import formats
from judging.evaluation.regions.data import Catalogue, Ints, Picture
from judging.evaluation.regions.formats import files
from judging.evaluation.regions.formats.names import Finder, UnknownName
from judging.regions import runs, shapes, truth
from judging.regions.layout import Layout, layout_of, numbering_of
from judging.regions.models import Drawing, Sheet, author_name
from judging.regions.revisions import changed
from judging.studies.models import Study
from judging.studies.topics import create_topic
from retrieval.errors import InputError
from retrieval.files import replacing
from retrieval.jobs import services as jobs
from retrieval.jobs.models import Job
from retrieval.jobs.work import Work
from retrieval.wording import counted


def _upload_path(study_id: int, upload: str) -> Path:
    return settings.DATA_DIR / "studies" / str(study_id) / "uploads" / f"{upload}.zip"


def queue_import(study: Study, given: files.Files, name: str, scored: bool, user: User | None) -> Job:
    """`name` is that of the new run if `scored`, and otherwise says whose outlines these are."""
    upload = uuid.uuid4().hex
    with replacing(_upload_path(study.pk, upload)) as file, zipfile.ZipFile(file, "w") as archive:
        for member, data in given.items():
            archive.writestr(member, data)
    title = f"Import {'detections' if scored else 'truth'}: {name}"
    params = {"study_id": study.pk, "upload": upload, "name": name, "scored": scored}
    return jobs.enqueue(import_files, title, params, queue="bulk", scope=study.scope, owner=user)


def import_files(work: Work, study_id: int, upload: str, name: str, scored: bool) -> None:
    path, study = _upload_path(study_id, upload), Study.objects.get(pk=study_id)
    (_import_detections if scored else _import_truth)(work, study, files.from_path(path), name)
    path.unlink()


def _import_detections(work: Work, study: Study, given: files.Files, name: str) -> None:
    layout = layout_of(study, study.all_images)
    if not layout.topic_ids:
        raise InputError("The study has no classes yet. Import the truth first, or add them under Classes.")
    # Results for the rest of an imported COCO file's images are no mistake, and are left out.
    absent = [Picture(*fields) for fields in numbering_of(study).absent]
    known = replace(layout.catalogue, images=[*layout.catalogue.images, *absent])
    everything = formats.align(formats.read(given, known, scored=True), known).regions
    found = everything[everything.image < len(layout.image_ids)]
    rows = runs.packed(layout, found)
    summary = counted(len(found), "detection")
    if len(found) < len(everything):
        summary += f"; {len(everything) - len(found):,} on images that are not in the study were left out"
    with work.transaction():
        runs.store_run(study, name, work.job.owner, {"imported": sorted(given)[:3]}, rows)
        work.finish({"summary": summary})


def _import_truth(work: Work, study: Study, given: files.Files, origin: str) -> None:
    dataset = formats.read(given, layout_of(study, study.all_images).catalogue)
    with work.transaction():
        _add_classes(study, dataset.catalogue, work.job.owner)
        changed(study)
        layout = layout_of(study, study.all_images)
        regions, positions = formats.align(dataset, layout.catalogue, leave_out_unknown_images=True)
        absent = [
            each for each, position in zip(dataset.catalogue.images, positions, strict=True) if position < 0
        ]
        if len(absent) == len(positions):
            raise InputError(f"None of its images is in the study. The first is named {absent[0].name}.")
        drawn = {layout.image_ids[position]: "[]" for position in positions[positions >= 0]}
        drawn |= runs.packed(layout, regions)
        stored, outranked = _store(study, origin, drawn)
        if formats.coco_documents(given) and not files.with_suffix(given, ".xml"):
            _keep_numbering(study, layout, dataset.catalogue, positions, absent)
        notes = [f"{counted(len(regions), 'region')} on {counted(len(drawn), 'image')}"]
        if stored < len(drawn):
            notes.append(f"{counted(len(drawn) - stored, 'image')} unchanged")
        if outranked:
            notes.append(
                f"on {counted(outranked, 'image')} an earlier outline still counts (see Whose truth)"
            )
        if absent:
            notes.append(
                f"{counted(len(absent), 'image')} left out as not in the study, such as {absent[0].name}"
            )
        work.finish({"summary": "; ".join(notes)})


def _add_classes(study: Study, source: Catalogue, author: User | None) -> None:
    present = Finder(layout_of(study, study.images.none()).catalogue.classes, "class")
    for name in {category.name.casefold(): category.name for category in source.classes}.values():
        try:
            present.by_name(name)
        except UnknownName:
            with files.naming(f"class “{name}”"):
                create_topic(study, name, author=author)


def _store(study: Study, origin: str, drawn: dict[int, str]) -> tuple[int, int]:
    """How many images got a new drawing, and on how many of those another author's is still the truth."""
    outlines, author, now = truth.outlines_of(study), author_name(None, origin), timezone.now()
    counting, own = truth.counting(outlines), truth.counting(outlines, author)
    fresh = {
        image_id: packed
        for image_id, packed in drawn.items()
        if not (earlier := own.get(image_id) or counting.get(image_id))
        or shapes.unpack(earlier.shapes) != shapes.unpack(packed)
    }
    new_sheets = (Sheet(study=study, image_id=image_id, origin=origin, finished=now) for image_id in fresh)
    Sheet.objects.bulk_create(new_sheets, ignore_conflicts=True)
    sheets = study.sheets.filter(assessor=None, origin=origin)
    Drawing.objects.bulk_create(
        Drawing(sheet_id=pk, shapes=fresh[image_id], done=True)
        for pk, image_id in sheets.values_list("pk", "image")
        if image_id in fresh
    )
    sheets.update(drawing=Drawing.objects.filter(sheet=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    return len(fresh), sum(counting[key].author != author for key in fresh.keys() & counting.keys())


def _keep_numbering(
    study: Study, layout: Layout, source: Catalogue, positions: Ints, absent: list[Picture]
) -> None:
    """The file's ids take over, and earlier ones stay where it has no use for them."""
    images = {position: each.id for each, position in zip(source.images, positions.tolist(), strict=True)}
    images.pop(-1, None)
    finder = Finder(layout.catalogue.classes, "class")
    classes = {finder.by_name(each.name): each.id for each in source.classes}
    numbering = numbering_of(study)
    if absent or any(layout.catalogue.images[at].id != key for at, key in images.items()):
        taken = {str(each.id) for each in source.images}
        numbering.images = {pk: key for pk, key in numbering.images.items() if str(key) not in taken}
        numbering.images |= {str(layout.image_ids[at]): key for at, key in images.items()}
        numbering.absent = [fields for fields in numbering.absent if str(fields[0]) not in taken]
        numbering.absent += [astuple(each) for each in absent]
    taken = {str(each.id) for each in source.classes}
    kept = {at: each.id for at, each in enumerate(layout.catalogue.classes) if str(each.id) not in taken}
    numbering.classes = {str(layout.topic_ids[at]): key for at, key in (kept | classes).items()}
    numbering.save()
