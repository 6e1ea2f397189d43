"""Deleting a collection, and the pictures that nothing uses any more."""

import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs import purging
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import ACTIVE, Job
from cbir_common.jobs.work import Work, execute
from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection
from retrieval.indexes.models import collection_folder

SWEEP_DELAY_SECONDS = 3600
"""Long enough for a backup or an ingest that began before the deletion to have taken what it needs."""
SWEEP_BATCH = 1000
PICTURES_AT_ONCE = 200
LAST_TURN = 1_000_000


def require_name(typed: str, name: str) -> None:
    if typed.strip() != name:
        raise InputError(f"Nothing was deleted. Type the name exactly: {name}")


def delete_collection(collection: Collection, typed_name: str) -> None:
    """It is gone for everybody at once. A job then removes its rows."""
    require_name(typed_name, collection.name)
    with transaction.atomic():
        # Its name is free again at once.
        present = Collection.objects.filter(pk=collection.pk, deleted=False)
        if not present.update(deleted=True, name=uuid.uuid4().hex):
            return
        if collection.studies.filter(deleted=False).exists():
            raise InputError("A study uses this collection. Delete the study first.")
        collection.owners.clear()
        collection.readers.clear()
        job = jobs.enqueue(purge_collection, "Remove a deleted collection", {"collection_id": collection.pk})
    execute(job.pk, purging.BATCHES_IN_A_REQUEST)


def purge_collection(work: Work, collection_id: int) -> None:
    scope, rows = Collection(pk=collection_id).scope, Collection.objects.filter(pk=collection_id)
    purging.cancel_jobs(scope)
    if rows.filter(studies__isnull=False).exists():
        if removal := Job.objects.filter(kind="tidy.study", state__in=ACTIVE).first():
            work.wait(removal)
        raise InputError("A deleted study of this collection has not been removed yet.")
    purging.purge(work, rows, leaving=release_pictures)
    purging.purge(work, Job.objects.filter(scope=scope))
    shutil.rmtree(collection_folder(collection_id), ignore_errors=True)
    params = {"collection_id": collection_id}
    jobs.enqueue(remove_strays, "Remove unused indexes", params, delay=SWEEP_DELAY_SECONDS)


def remove_strays(work: Work, collection_id: int) -> None:
    """What batches wrote that were running when the collection was deleted."""
    if not Collection.objects.filter(pk=collection_id).exists():
        shutil.rmtree(collection_folder(collection_id), ignore_errors=True)


def release_pictures(rows: QuerySet[Any]) -> None:
    """For rows of any kind that are about to be deleted."""
    for field in rows.model._meta.concrete_fields:
        if field.related_model is Blob:
            release(list(set(rows.values_list(field.name, flat=True)) - {None}))


def release(digests: Sequence[str], unused_since: float | None = None) -> None:
    for some in batched(digests, SWEEP_BATCH):
        params = {"digests": some, "released": unused_since or time.time()}
        jobs.enqueue(sweep, "Remove unused pictures", params, delay=SWEEP_DELAY_SECONDS, turn=LAST_TURN)


def release_forgotten() -> None:
    """Pictures that belong to nothing, such as those searched by, and that nobody has used for long."""
    since = time.time() - blobs.KEEP_UNUSED_DAYS * 24 * 3600
    if idle := _idle(_unreferenced().values_list("pk", flat=True), since):
        release(idle, since)


def _unreferenced() -> QuerySet[Blob]:
    uses: list[Any] = [use for use in Blob._meta.get_fields(include_hidden=True) if use.one_to_many]
    rows = (use.related_model._base_manager.filter(**{use.field.name: OuterRef("pk")}) for use in uses)
    return Blob.objects.filter(*(~Exists(users) for users in rows))


def _idle(digests: Iterable[str], since: float) -> list[str]:
    return [digest for digest in digests if not blobs.used_since(digest, since)]


def sweep(work: Work, digests: list[str], released: float) -> None:
    for some in batched(digests, PICTURES_AT_ONCE):
        _sweep(work, some, released)


def _sweep(work: Work, digests: list[str], released: float) -> None:
    """Storing a picture renews its file before it writes its row, so one on its way back in is left alone."""
    while True:
        with work.batch():
            unused = _idle(_unreferenced().filter(pk__in=digests).values_list("pk", flat=True), released)
            Blob.objects.filter(pk__in=unused).delete()
            # From here on, whoever stores one of them waits and writes a new row. Did anybody come sooner?
            if _idle(unused, released) == unused:
                break
            transaction.set_rollback(True)
    blobs.remove_files(unused, released)
