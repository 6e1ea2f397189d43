"""Importing a catalogue, as a job: every row is checked, then pictures are stored, then rows are written.

So a file with a bad row changes nothing, and a job that was interrupted goes on where it was.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from django.contrib.auth.models import User

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from retrieval.collections import blobs, catalogue, fetching, pictures, sources, uploads
from retrieval.collections.catalogue import Record
from retrieval.collections.models import TITLE, Blob, Collection
from retrieval.collections.sources import Entry
from retrieval.ingest import ingest
from retrieval.ingest.catalogue import finding
from retrieval.ingest.catalogue.reading import CatalogueRequest, Sheet
from retrieval.ingest.catalogue.rows import Change, Paths
from retrieval.ingest.catalogue.staging import Staging

COUNTS = ("added", "updated", "renamed", "unchanged", "pictures_kept")


def import_catalogue(collection: Collection, request: CatalogueRequest, user: User | None = None) -> Job:
    key = f"catalogue:{request.upload}"
    # A form that is sent twice imports once.
    if job := Job.objects.filter(scope=collection.scope, key=key).exclude(state=JobState.FAILED).first():
        return job
    sheet = Sheet(request)
    sheet.check()
    settled = replace(request, file=sheet.name, columns=sheet.columns)
    params = {"collection_id": collection.pk, "request": asdict(settled)}
    title = f"Import {sheet.name[-80:]} into {collection.name}"
    return enqueue(add_rows, title, params, scope=collection.scope, owner=user, key=key)


def add_rows(
    work: Work, collection_id: int, request: dict[str, Any], so_far: dict[str, int] | None = None
) -> dict[str, Any]:
    """`so_far` counts the rows that earlier attempts wrote."""
    fetching.take_turns(work)
    given = CatalogueRequest(**request)
    if not work.has_batches(check_rows):
        work.spawn(check_rows, [({"collection_id": collection_id, "request": request}, 0)])
        work.wait()
    plan = Staging(given.upload).plan()
    if plan["files"] and not work.has_batches(store_pictures):
        parts = batched(plan["files"], ingest.BATCH_SIZE)
        work.spawn(store_pictures, [({"files": part}, len(part)) for part in parts])
        work.wait()
    _write(work, collection_id, given, plan, counts := Counter(so_far))
    with work.transaction():
        collection = catalogue.lock(collection_id)
        collection.field_names = list(dict.fromkeys([*collection.field_names, *plan["fields"]]))
        collection.save(update_fields=["field_names"])
        if given.shown is not None:
            elsewhere = [name for name in collection.shown_fields if name not in (TITLE, *plan["fields"])]
            catalogue.show_fields(collection, [*given.shown, *elsewhere])
        report = {name: counts[name] for name in COUNTS} | {
            "without_picture": pictures.failed(collection_id).count()
        }
    if work.job.owner:
        ingest.follow_with_indexes(collection, work.job.owner)
    work.finish(result := report | {"summary": _summary(report)})
    uploads.discard(given.upload)
    return result


def check_rows(work: Work, collection_id: int, request: dict[str, Any]) -> None:
    given = CatalogueRequest(**request)
    sheet, staging = Sheet(given), Staging(given.upload)
    paths: dict[str, None] = {}

    def noting_paths() -> Iterator[Record]:
        for record in sheet.records():
            if finding.is_path(record.address):
                paths[record.address] = None
            yield record

    total = staging.keep_rows(noting_paths())
    ids = {record.name for part in staging.parts(0, total) for record in part} if paths else set()
    plan = {
        "rows": total,
        "fields": list(sheet.fields),
        "files": list(finding.among_files(sheet, paths).items()),
        "held": finding.in_collection(collection_id, paths, ids),
    }
    staging.keep_plan(plan)


def store_pictures(work: Work, files: Sequence[tuple[str, Sequence[Any]]]) -> None:
    stored: dict[str, Blob] = {}
    digests, problems = {}, {}
    for path, entry in files:
        try:
            content = sources.read(Entry(*entry))
            digest = blobs.digest_of(content)
            if not (blobs.renew(digest) and Blob.objects.filter(pk=digest).exists()):
                stored[digest] = blobs.write(content, digest)
            digests[path] = digest
        except InputError as error:
            problems[path] = f"The file {path[:200]} cannot be used: {error}."
    with work.transaction():
        Blob.objects.bulk_create([stored[digest] for digest in sorted(stored)], ignore_conflicts=True)
        work.finish({"digests": digests, "problems": problems})


def _write(
    work: Work, collection_id: int, given: CatalogueRequest, plan: dict[str, Any], counts: Counter[str]
) -> None:
    stored = work.results(store_pictures)
    paths = Paths(
        {path: digest for result in stored for path, digest in result["digests"].items()},
        {path: problem for result in stored for path, problem in result["problems"].items()},
        {path: finding.Held(*held) for path, held in plan["held"].items()},
    )
    roles = {role for role, heading in given.columns.items() if heading}
    before = len(plan["files"])
    for part in Staging(given.upload).parts(counts["rows"], plan["rows"]):
        while some := part[: min(work.batch_size, catalogue.ROWS_AT_ONCE)]:
            change = Change(collection_id, some, paths, roles)
            counts.update(change.counts, rows=len(some))
            with work.batch():
                change.write()
                progress = {"done": before + counts["rows"], "total": before + plan["rows"]}
                Job.objects.filter(pk=work.job.pk).update(
                    params=work.job.params | {"so_far": counts}, **progress
                )
            del part[: len(some)]


def _summary(report: dict[str, int]) -> str:
    others = [f"{report[name]:,} {name}" for name in ("updated", "renamed", "unchanged") if report[name]]
    summary = ", ".join([f"{report['added']:,} added", *others]) + "."
    if kept := report["pictures_kept"]:
        summary += f" A picture never changes, so another one was passed over in {counted(kept, 'row')}."
    if without := report["without_picture"]:
        summary += f" The collection has {counted(without, 'image')} without a picture."
    return summary
