"""Storing truth and detections from files. A job stores all of an import or nothing."""

import hashlib
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.evaluation.regions.formats import coco_documents, files, lists
from judging.evaluation.regions.formats.names import Finder, UnknownName, stem
from judging.evaluation.regions.formats.reading import QUESTIONS, Reading
from judging.evaluation.regions.loading_truth import Truth
from judging.regions import numbering, runs, shapes, truth
from judging.regions.layout import Layout, layout_of
from judging.regions.models import Drawing, Numbering, Sheet, author_name
from judging.regions.prepared import Prepared, prepare
from judging.regions.revisions import changed
from judging.regions.uploads import Upload
from judging.setup.topics import create_topic
from judging.studies.locks import lock
from judging.studies.models import Study

UNNAMED = "truth"


def default_name(file_names: list[str], scored: bool) -> str:
    if not scored:
        return UNNAMED
    return stem(file_names[0])[:100] if len(file_names) == 1 else "detections"


def queue_import(study: Study, given: files.Files, name: str, scored: bool, user: User | None) -> Job:
    """Without a preview. `name` is the new run's if `scored`, and otherwise whose outlines these are."""
    return confirm(study, Upload.save(study.pk, given), name, scored, user, {}, "")


def job_of(study: Study, upload: Upload) -> Job | None:
    own = Job.objects.filter(scope=study.scope, kind=jobs.kind_of(import_files))
    return own.filter(params__upload=upload.token).first()


def confirm(
    study: Study,
    upload: Upload,
    name: str,
    scored: bool,
    user: User | None,
    stated: dict[str, str],
    seen: str,
) -> Job:
    """An upload is imported once, however often it is confirmed. `seen` is the digest of its preview."""
    title = f"Import {'detections' if scored else 'truth'}: {name}"
    params = {"study_id": study.pk, "upload": upload.token, "name": name, "scored": scored}
    with transaction.atomic():
        lock(study)
        job = job_of(study, upload) or jobs.enqueue(
            import_files,
            title,
            params | {"stated": stated, "seen": seen},
            queue="bulk",
            scope=study.scope,
            owner=user,
        )
    upload.release()
    return job


def import_files(
    work: Work,
    study_id: int,
    upload: str,
    name: str,
    scored: bool,
    stated: dict[str, str] | None = None,
    seen: str = "",
) -> None:
    study, waiting = Study.objects.get(pk=study_id), Upload(study_id, upload)
    prepared = prepare(study, given := waiting.read(), scored, Reading(stated or {}))
    if seen and seen != prepared.digest:
        raise InputError(
            "The study's truth or classes have changed since the preview. Import the files again."
        )
    for question, guess in prepared.mapping.reading.guesses.items():
        if not guess.answer:
            raise InputError(
                f"{QUESTIONS[question].title}: {guess.reason} Import the files again, and choose."
            )
    if prepared.truth:
        _import_truth(work, study, given, prepared, prepared.truth, name)
    else:
        _import_detections(work, study, given, prepared, name)
    waiting.path.unlink()


def _import_detections(work: Work, study: Study, given: files.Files, prepared: Prepared, name: str) -> None:
    rows = runs.packed(prepared.layout, prepared.dataset.regions)
    summary = counted(len(prepared.dataset.regions), "detection")
    if prepared.dropped:
        summary += f"; {prepared.dropped:,} on images that are not in the study were left out"
    digest = hashlib.sha256(repr((name, sorted(rows.items()))).encode()).hexdigest()[:16]
    provenance = {"imported": sorted(given)[:3], "digest": digest}
    with work.transaction():
        lock(study)
        _require_classes(study, prepared.layout)
        if run := runs.same_run(study, provenance, study.last_image_id):
            summary = f"the study already has this run, as {run}"
        else:
            run = runs.store_run(study, name, work.job.owner, provenance, rows)
        work.finish({"summary": summary, "runs": [run.pk]})


def _import_truth(
    work: Work, study: Study, given: files.Files, prepared: Prepared, found: Truth, origin: str
) -> None:
    regions, absent = found.dataset.regions, found.mapping.left_out
    with work.transaction():
        lock(study)
        _require_classes(study, prepared.layout)
        added = _add_classes(study, prepared, work.job.owner)
        changed(study)
        layout = replace(prepared.layout, topic_ids=prepared.layout.topic_ids + added)
        _take_numbering(study, given, found, layout, origin)
        drawn = {layout.image_ids[at]: "[]" for at in found.covered} | runs.packed(layout, regions)
        stored, outranked = _store(study, origin, drawn)
        if found.mapping.format == "VOC XML" and stored > outranked:
            Numbering.objects.update_or_create(study=study, defaults={"one_based": found.source.one_based})
        notes = [f"{counted(len(regions), 'region')} on {counted(len(drawn), 'image')}"]
        if stored < len(drawn):
            notes.append(f"{counted(len(drawn) - stored, 'image')} unchanged")
        if outranked:
            notes.append(
                f"on {counted(outranked, 'image')} an earlier outline still counts (see Whose truth)"
            )
        if absent:
            notes.append(f"{counted(len(absent), 'image')} left out as not in the study, such as {absent[0]}")
        work.finish({"summary": "; ".join(notes)})


def _require_classes(study: Study, layout: Layout) -> None:
    if not set(layout.topic_ids) <= set(study.topics.values_list("pk", flat=True)):
        raise InputError("A class was deleted while the files were being read. Try again.")


def _add_classes(study: Study, prepared: Prepared, author: User | None) -> list[int]:
    """The topic of each new class. Another import may have added it meanwhile."""
    present, added = layout_of(study, study.images.none()), []
    finder = Finder(present.catalogue.classes, "class")
    for name in prepared.new_classes:
        try:
            added.append(present.topic_ids[finder.by_name(name)])
        except UnknownName:
            with files.naming(f"class “{name}”"):
                added.append(create_topic(study, name, author=author).pk)
    return added


def _take_numbering(study: Study, given: files.Files, found: Truth, read: Layout, origin: str) -> None:
    present = layout_of(study, study.all_images)
    if found.mapping.format == "COCO JSON":
        now = {pk: at for at, pk in enumerate(present.image_ids)}
        positions = [now[read.image_ids[at]] if at >= 0 else -1 for at in found.positions.tolist()]
        source = f"{min(coco_documents(given))} (“{origin}”)"
        numbering.take_coco_ids(study, present, found.source, positions, source)
    elif lists.class_list(given):
        numbering.take_class_order(study, present, found.source, f"“{origin}”")


def _store(study: Study, origin: str, drawn: dict[int, str]) -> tuple[int, int]:
    """How many images got a new drawing, and on how many of those another author's is still the truth."""
    counting, author = truth.counting(truth.outlines_of(study)), author_name(None, origin)
    sheets = study.sheets.filter(assessor=None, origin=origin)
    own = dict(sheets.exclude(drawing=None).values_list("image", "drawing__shapes"))
    fresh = {pk: packed for pk, packed in drawn.items() if not _alike(own.get(pk), packed)}
    # The study's own export, brought back under no name, is no second opinion.
    if origin == UNNAMED and all(pk in counting and _alike(counting[pk].shapes, fresh[pk]) for pk in fresh):
        return 0, 0
    study.judges.get_or_create(origin=origin)
    now = timezone.now()
    new_sheets = (Sheet(study=study, image_id=image_id, origin=origin, finished=now) for image_id in fresh)
    Sheet.objects.bulk_create(new_sheets, ignore_conflicts=True)
    Drawing.objects.bulk_create(
        Drawing(sheet_id=pk, shapes=fresh[image_id], done=True)
        for pk, image_id in sheets.values_list("pk", "image")
        if image_id in fresh
    )
    sheets.update(drawing=Drawing.objects.filter(sheet=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    return len(fresh), sum(counting[key].author != author for key in fresh.keys() & counting.keys())


def _alike(earlier: str | None, packed: str) -> bool:
    return earlier is not None and shapes.unpack(earlier) == shapes.unpack(packed)
