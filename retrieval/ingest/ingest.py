"""Adding images to a collection, as a job split into batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from django.contrib.auth.models import User

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import Handler, enqueue
from cbir_common.jobs.work import Work
from retrieval.collections import sources, uploads
from retrieval.collections.models import Collection, SkippedFile
from retrieval.collections.services import create_collection, share, user_named
from retrieval.collections.sources import Entry, check_paths
from retrieval.ingest import naming
from retrieval.ingest.adding import Batch
from retrieval.ingest.deletion import delete_collection

BATCH_SIZE = 125


def ingest_paths(collection: Collection, paths: Sequence[Path], user: User | None = None) -> Job:
    """Queues folders, zip files or images that are on the server."""
    check_paths(paths)
    return _queue(collection, user, paths=[str(path.absolute()) for path in paths])


def ingest_upload(collection: Collection, upload: str, user: User) -> Job:
    if not uploads.files(upload):
        raise InputError("No files arrived. Choose pictures, a folder or a zip file.")
    return _queue(collection, user, upload=upload)


def _queue(collection: Collection, user: User | None, **source: Any) -> Job:
    params = {"collection_id": collection.pk, **source}
    return enqueue(ingest, f"Add pictures to {collection.name}", params, scope=collection.scope, owner=user)


def ingest(work: Work, collection_id: int, paths: Sequence[str] = (), upload: str = "") -> dict[str, Any]:
    if not work.has_batches(add_batch):
        found = (
            sources.of_upload(uploads.files(upload), uploads.top_folder(upload))
            if upload
            else sources.of_paths(map(Path, paths))
        )
        if not found:
            raise InputError("There are no files there to add.")
        if all(entry.problem for entry in found):
            raise InputError(f"{found[0].name}: {found[0].problem}.")
        _in_batches(work, add_batch, collection_id, naming.mark_repeats(found))
    reports = work.results(add_batch)
    if not work.has_batches(add_clashing):
        _settle_clashes(work, collection_id, reports)
    later = work.results(add_clashing)
    if upload:
        uploads.discard(upload)
    # A command has no worker to leave a job with, and extends the indexes itself.
    if work.job.owner:
        follow_with_indexes(Collection.objects.get(pk=collection_id), work.job.owner)
    renamed = sum(report["added"] for report in later)
    return {
        "added": sum(report["added"] for report in reports) + renamed,
        "unchanged": sum(report["unchanged"] for report in reports + later),
        "skipped": work.job.skipped_files.count(),
    } | ({"renamed": renamed} if renamed else {})


def report_of(job: Job) -> dict[str, Any]:
    """A job's result. That of an ingest names the skipped files, where the stored one counts them."""
    if "skipped" not in job.result:
        return job.result
    return job.result | {"skipped": list(job.skipped_files.order_by("name", "pk").values("name", "reason"))}


def _in_batches(work: Work, handler: Handler, collection_id: int, entries: Sequence[Entry]) -> NoReturn:
    parts = batched(entries, BATCH_SIZE)
    work.spawn(handler, [({"collection_id": collection_id, "entries": part}, len(part)) for part in parts])
    work.wait()


def _settle_clashes(work: Work, collection_id: int, reports: Sequence[dict[str, Any]]) -> None:
    clashes = [Entry(*entry) for report in reports for entry in report.get("clashes", ())]
    if not clashes:
        return
    unchanged = Counter(source for report in reports for source in report.get("unchanged_sources", ()))
    moved, changed = naming.settle(collection_id, clashes, unchanged)
    with work.transaction():
        work.job.skipped_files.filter(reason=naming.CHANGED).delete()  # an interrupted attempt's
        _skip(work.job.pk, collection_id, [(entry.name, naming.CHANGED) for entry in changed])
    if moved:
        _in_batches(work, add_clashing, collection_id, moved)


def _skip(job_id: int | None, collection_id: int, files: Sequence[tuple[str, str]]) -> None:
    common = {"job_id": job_id, "collection_id": collection_id}
    SkippedFile.objects.bulk_create(SkippedFile(name=name, reason=reason, **common) for name, reason in files)


def follow_with_indexes(collection: Collection, user: User | None = None) -> Job | None:
    if not collection.indexes.exists():
        return None
    from retrieval.indexes.services import extend_indexes  # loads NumPy, which a first ingest can do without

    return extend_indexes(collection, user)


def add_batch(work: Work, collection_id: int, entries: Sequence[Sequence[Any]]) -> None:
    batch = Batch(collection_id, [Entry(*entry) for entry in entries])
    batch.store_files()
    with work.transaction():
        batch.write_rows()
        _skip(work.job.parent_id, collection_id, batch.skipped)
        work.finish(
            {
                "added": len(batch.added),
                "unchanged": len(batch.unchanged),
                "unchanged_sources": [entry.source for entry in batch.unchanged],
                "clashes": batch.clashes,
            }
        )


def add_clashing(work: Work, collection_id: int, entries: Sequence[Sequence[Any]]) -> None:
    """The second round, which a job tells from the first by this name."""
    add_batch(work, collection_id, entries)


@contextmanager
def collection_to_fill(name: str, owner_name: str | None = None) -> Iterator[Collection]:
    """The collection of that name. One that had to be made is removed again if it stays empty."""
    owner = user_named(owner_name) if owner_name else None
    known = Collection.objects.filter(name=name.strip()).first()
    collection = known or create_collection(name)
    if owner:
        share(collection, owner, "owner")
    try:
        yield collection
    finally:
        if not (known or collection.images.exists()):
            delete_collection(collection, collection.name)
