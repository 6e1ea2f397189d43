"""Making a study from a data set, as a job. Nobody sees the study until one last write shows it whole."""

import uuid
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import Truncator

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.exchange.data_sets.archive import Archive
from judging.exchange.data_sets.entries import SETTINGS, Manifest
from judging.setup.services import create_study
from judging.studies.locks import lock
from judging.studies.models import Role, Study
from retrieval.collections import uploads
from retrieval.collections.models import Collection
from retrieval.collections.services import create_collection, share

DESCRIPTION_LENGTH = 5000


def scope_of(user: User) -> str:
    return f"data-sets:{user.pk}"


def queue_import(file: UploadedFile, user: User, collection: Collection | None = None, name: str = "") -> Job:
    """Without a `collection` that has the images, the data set gets a new one."""
    upload = uploads.upload_name(user, str(uuid.uuid4()))
    uploads.receive(upload, [(file.name or "", file)])
    try:
        manifest = _archive(upload).manifest
    except InputError:
        uploads.discard(upload)
        raise
    name = name or manifest.name
    params = {"upload": upload, "name": name, "collection_id": collection and collection.pk}
    return enqueue(add_data_set, f"Import the data set {name}", params, scope=scope_of(user), owner=user)


def _archive(upload: str) -> Archive:
    for path, _ in uploads.files(upload):
        return Archive(path)
    raise InputError("The uploaded archive is no longer here. Upload it again.")


def add_data_set(work: Work, upload: str, name: str, collection_id: int | None, step: int = 0) -> None:
    """`step` counts the steps that earlier attempts finished."""
    from judging.exchange.data_sets.arrivals import STEPS, Arrival  # loads Polars

    archive, user = _archive(upload), work.job.owner
    if not user:
        raise InputError("The account that began this import has been deleted.")
    if not (study := Study.objects.filter(arrival=str(work.job.pk), deleted=False).first()):
        study, step = _begin(work, archive, name, collection_id), 0
    arrival = Arrival(work, archive, study, user, own_collection=not collection_id)
    for number in range(step, len(STEPS)):
        _await_importers(work, study)
        STEPS[number](arrival)
        with work.transaction():
            _note_step(work, number + 1)
    _await_importers(work, study)
    counts = (len(archive.topics), study.topic_word), (study.runs.count(), "run")
    summary = " and ".join(counted(*pair) for pair in counts) + "." + arrival.remark()
    with work.transaction():
        lock(study)
        Study.objects.filter(pk=study.pk).update(arrival="")
        study.memberships.create(user=user, role=Role.OWNER)
        if not collection_id:
            share(study.collection, user, "owner")
        work.finish({"summary": summary, "study_id": study.pk})
    uploads.discard(upload)


def _note_step(work: Work, step: int) -> None:
    Job.objects.filter(pk=work.job.pk).update(params=work.job.params | {"step": step})


def _await_importers(work: Work, study: Study) -> None:
    if job := Job.objects.filter(scope=study.scope).exclude(state=JobState.DONE).first():
        work.wait(job)


def _begin(work: Work, archive: Archive, name: str, collection_id: int | None) -> Study:
    manifest = archive.manifest
    settings: dict[str, Any] = {setting: getattr(manifest, setting) for setting in ("depth", *SETTINGS)}
    with work.transaction():
        # Those of a try that was stopped, and whose study has been removed.
        work.job.batches.all().delete()
        _note_step(work, 0)
        if collection_id:
            collection = Collection.objects.get(pk=collection_id)
        else:
            collection = create_collection(_free_name(name), None, f"Licence: {manifest.licence}"[:2000])
        description = _description(manifest)
        return create_study(
            name, collection, None, description=description, arrival=str(work.job.pk), **settings
        )


def _free_name(name: str) -> str:
    names = (f"{name[:90].strip()} ({number})" if number > 1 else name.strip() for number in count(1))
    return next(one for one in names if not Collection.objects.filter(name=one).exists())


def _description(manifest: Manifest) -> str:
    """Whatever is cut short, it is not the licence."""
    parts = [
        Truncator(manifest.description).chars(1500),
        f"Licence: {manifest.licence}",
        manifest.how_judged and f"How it was judged: {manifest.how_judged}",
    ]
    return Truncator("\n\n".join(filter(None, parts))).chars(DESCRIPTION_LENGTH)[:DESCRIPTION_LENGTH]
