"""Storing truth and detections from files. A job stores all of an import or nothing."""

import hashlib

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.evaluation.regions.formats import files
from judging.evaluation.regions.formats.names import stem
from judging.evaluation.regions.formats.reading import QUESTIONS, Reading
from judging.regions import imported_truth, runs
from judging.regions.layout import require_classes
from judging.regions.prepared import Prepared, prepare
from judging.regions.uploads import Upload
from judging.runs.services import new_run, place_for
from judging.studies import staging
from judging.studies.locks import lock
from judging.studies.models import Study


def default_name(file_names: list[str], scored: bool) -> str:
    if not scored:
        return imported_truth.UNNAMED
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
    if earlier := work.earlier.first():
        work.wait(earlier)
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
        imported_truth.store(work, study, given, prepared, prepared.truth, name)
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
    hidden = staging.of_job(work, study, description=digest)
    with work.transaction():
        staged = hidden.runs.first() or new_run(hidden, name, work.job.owner, provenance=provenance)
    left = sorted(rows.keys() - set(staged.detections.values_list("image", flat=True)))
    for some in work.parts(left, lambda _: imported_truth.ROWS_A_SHEET):
        with work.batch():
            runs.store_detections(staged.pk, {pk: rows[pk] for pk in some})
    with work.batch():
        lock(study)
        require_classes(study, prepared.layout)
        if run := runs.same_run(study, provenance, study.last_image_id):
            summary = f"the study already has this run, as {run}"
        else:
            hidden.runs.update(study=study, finished=timezone.now(), **place_for(study, name))
            hidden.delete()
        work.finish({"summary": summary, "runs": [(run or staged).pk]})
