"""Deleting a collection, and the pictures that nothing uses any more."""

import shutil
import time
from collections.abc import Sequence

from django.db import transaction
from django.db.models import ProtectedError

from retrieval.batches import batched
from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection, blob_path
from retrieval.errors import InputError
from retrieval.indexes.models import collection_folder
from retrieval.jobs import services as jobs
from retrieval.jobs.work import Work

SWEEP_DELAY_SECONDS = 3600
"""Long enough for a backup or an ingest that began before the deletion to have taken what it needs."""


def require_name(typed: str, name: str) -> None:
    if typed.strip() != name:
        raise InputError(f"Nothing was deleted. Type the name exactly: {name}")


def delete_collection(collection: Collection, typed_name: str) -> None:
    require_name(typed_name, collection.name)
    folder = collection_folder(collection.pk)
    try:
        with transaction.atomic():
            jobs.forget(collection.scope)
            release(list(collection.images.values_list("blob", flat=True).distinct()))
            params = {"collection_id": collection.pk}
            jobs.enqueue(remove_strays, "Remove unused indexes", params, delay=SWEEP_DELAY_SECONDS)
            collection.delete()
    except ProtectedError as error:
        raise InputError("A study uses this collection. Delete the study first.") from error
    shutil.rmtree(folder, ignore_errors=True)


def remove_strays(work: Work, collection_id: int) -> None:
    """What batches wrote that were running when the collection was deleted."""
    if not Collection.objects.filter(pk=collection_id).exists():
        shutil.rmtree(collection_folder(collection_id), ignore_errors=True)


def release(digests: Sequence[str]) -> None:
    for some in batched(digests):
        params = {"digests": some, "released": time.time()}
        jobs.enqueue(sweep, "Remove unused pictures", params, queue="bulk", delay=SWEEP_DELAY_SECONDS)


def sweep(work: Work, digests: list[str], released: float) -> None:
    """Storing a picture touches its file, so one that is on its way back in is left alone."""
    unused = {
        one for one in digests if not (path := blob_path(one)).exists() or path.stat().st_mtime <= released
    }
    with work.transaction():
        for use in Blob._meta.get_fields(include_hidden=True):
            if use.one_to_many:
                column = use.field.name  # type: ignore[union-attr]
                users = use.related_model._base_manager.filter(**{f"{column}__in": unused})  # type: ignore[union-attr]
                unused -= set(users.values_list(column, flat=True))
        Blob.objects.filter(pk__in=unused).delete()
    for digest in unused:
        for path in (blob_path(digest), *(blobs.rendition_path(digest, size) for size in blobs.SIDES)):
            path.unlink(missing_ok=True)
