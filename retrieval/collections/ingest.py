"""Adding images to a collection, as a job split into batches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F

from retrieval.batches import batched
from retrieval.collections import blobs, sources, uploads
from retrieval.collections.models import Blob, Collection, Image
from retrieval.errors import InputError
from retrieval.jobs.models import Job
from retrieval.jobs.services import enqueue
from retrieval.jobs.work import Work
from retrieval.keywords import services as keywords

BATCH_SIZE = 125
NAME_TAKEN = "the collection already has a different image with this name"


def ingest_paths(collection: Collection, paths: Sequence[Path], user: User | None = None) -> Job:
    """Queues folders, zip files or images that are on the server."""
    check_paths(paths)
    return _queue(collection, user, paths=[str(path.absolute()) for path in paths])


def check_paths(paths: Sequence[Path]) -> None:
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"{absent[0]}: no such file or folder.")


def ingest_upload(collection: Collection, upload: str, user: User) -> Job:
    if not uploads.files(upload):
        raise InputError("No files arrived. Choose images, a folder or a zip file.")
    return _queue(collection, user, upload=upload)


def _queue(collection: Collection, user: User | None, **source: Any) -> Job:
    params = {"collection_id": collection.pk, **source}
    return enqueue(ingest, f"Add images to {collection.name}", params, scope=collection.scope, owner=user)


def ingest(work: Work, collection_id: int, paths: Sequence[str] = (), upload: str = "") -> dict[str, Any]:
    if not work.has_batches(add_batch):
        given = uploads.files(upload) if upload else [(Path(path), Path(path).name) for path in paths]
        found = [entry for path, name in given for entry in sources.entries(path, name)]
        if not found:
            raise InputError("There are no files there to add.")
        if all(entry.problem for entry in found):
            raise InputError(f"{found[0].name}: {found[0].problem}.")
        batches = batched(found, BATCH_SIZE)
        work.spawn(
            add_batch, [({"collection_id": collection_id, "entries": part}, len(part)) for part in batches]
        )
        work.wait()
    reports = work.results(add_batch)
    if upload:
        uploads.discard(upload)
    # A command has no worker to leave a job with, and extends the indexes itself.
    if work.job.owner:
        follow_with_indexes(Collection.objects.get(pk=collection_id), work.job.owner)
    return {
        "added": sum(report["added"] for report in reports),
        "unchanged": sum(report["unchanged"] for report in reports),
        "skipped": [skip for report in reports for skip in report["skipped"]],
    }


def follow_with_indexes(collection: Collection, user: User | None = None) -> Job | None:
    if not collection.indexes.exists():
        return None
    from retrieval.indexes.services import extend_indexes  # loads NumPy, which a first ingest can do without

    return extend_indexes(collection, user)


def add_batch(work: Work, collection_id: int, entries: Sequence[Sequence[Any]]) -> None:
    from retrieval.keywords import embedded

    batch = [sources.Entry(*entry) for entry in entries]
    named = Image.objects.filter(collection=collection_id, name__in=[entry.name for entry in batch])
    known = dict(named.values_list("name", "blob"))
    read: list[tuple[str, str]] = []
    stored: dict[str, Blob] = {}
    tags: dict[str, list[str]] = {}
    skipped: list[dict[str, str]] = []
    for entry in batch:
        try:
            sources.check_name(entry.name)
            content = sources.read(entry)
            digest = blobs.digest_of(content)
            if entry.name not in known and digest not in stored:
                stored[digest] = blobs.write(content, digest)
                tags[digest] = embedded.keywords(content)
            read.append((entry.name, digest))
        except InputError as error:
            skipped.append({"name": entry.name, "reason": str(error)})

    with work.transaction():
        # The lock makes batches take turns, so that a name is decided once and ids rise in commit order.
        collection = Collection.objects.select_for_update(no_key=True).filter(pk=collection_id)
        list(collection)
        known = dict(named.all().values_list("name", "blob"))
        new: list[Image] = []
        unchanged = 0
        for name, digest in read:
            if name not in known:
                known[name] = digest
                new.append(Image(collection_id=collection_id, name=name, blob_id=digest))
            elif known[name] == digest:
                unchanged += 1
            else:
                skipped.append({"name": name, "reason": NAME_TAKEN})
        Blob.objects.bulk_create([stored[digest] for digest in sorted(stored)], ignore_conflicts=True)
        keywords.record(Image.objects.bulk_create(new), tags)
        collection.update(image_count=F("image_count") + len(new))
        work.finish({"added": len(new), "unchanged": unchanged, "skipped": skipped})
