"""The indexing job: extract, fit, encode, publish, derive, survey.

Every batch leaves one finished folder or nothing. Each time the job wakes it looks at the folders and
queues what is absent, so resuming after a crash and extending an index are the same code as building one.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from cbir_common.batches import batched
from cbir_common.jobs.services import Handler
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from retrieval.engine import descriptors, methods, spaces, storage
from retrieval.engine.descriptors.base import Extractor
from retrieval.engine.methods import IMPORTED, Method
from retrieval.indexes import batches, store
from retrieval.indexes.models import Index, collection_folder
from retrieval.indexes.opening import Indexes, NotIndexed, extractors_of, open_indexes
from retrieval.indexes.store import Ids

EXTRACT_BATCH = 256
SURVEY_BATCH = 2048
QUICK_SURVEY_BATCH = 32_768
REFIT_GROWTH = 2


def build(work: Work, collection_id: int, spellings: Sequence[str], last: int) -> dict[str, Any]:
    wanted = [methods.parse(spelling) for spelling in spellings]
    extractors = extractors_of(wanted)
    _take_turns(work, {extractor.name for extractor in extractors})
    names = sorted({name for method in wanted for name in method.descriptors})
    ids = _ids_to_cover(collection_id, names, last)
    _extract(work, collection_id, extractors, ids, spellings)
    own = (name for name in names if not name.startswith(IMPORTED))
    plans = [plan for name in own if (plan := _plan(collection_id, name, ids))]
    _run(work, batches.fit, [(_identity(index), 1) for index, _ in plans if not index.fitted_folder.exists()])
    shards = [_shards(index, base, ids) for index, base in plans]
    unencoded = [
        (_identity(index) | {"first": int(part[0]), "last": int(part[-1])}, 1)
        for (index, _), parts in zip(plans, shards, strict=True)
        for folder, part in parts.items()
        if not (folder.exists() or index.vectors_folder.exists())
    ]
    _run(work, batches.encode, unencoded)
    for (index, base), parts in zip(plans, shards, strict=True):
        _publish(work, index, [*([base.vectors_folder] if base else []), *parts])
    underived = (method for method in wanted if not _is_derived(collection_id, method))
    _run(work, batches.derive, [({"collection_id": collection_id, "spelling": str(m)}, 1) for m in underived])
    for method in wanted:
        _prepare_reranking(work, open_indexes(collection_id, method))
    for extractor in extractors:
        store.discard_before(store.feature_store(collection_id, extractor).folder)
    storage.sweep(collection_folder(collection_id))
    return {"summary": counted(len(ids), "picture")}


def _ids_to_cover(collection_id: int, names: Sequence[str], last: int) -> Ids:
    indexes = store.usable_indexes(collection_id, names)
    # Before a job is tried again, others may have taken its indexes further. What it derives must match them.
    last = max([last, *(index.last_image for index in indexes.values())])
    # An index lists its images far sooner than the database does. It may be replaced meanwhile.
    with suppress(FileNotFoundError):
        for name, index in indexes.items():
            if not name.startswith(IMPORTED):
                known = storage.stored_ids([index.vectors_folder])
                return np.concatenate([known, store.image_ids(collection_id, last, index.last_image + 1)])
    return store.image_ids(collection_id, last)


def _run(work: Work, handler: Handler, tasks: Sequence[tuple[dict[str, Any], int]]) -> None:
    if tasks:
        work.spawn(handler, tasks)
        work.wait()


def _take_turns(work: Work, extractors: set[str]) -> None:
    """Waits for an earlier job that needs the same features, rather than extract them a second time."""
    for other in work.earlier.order_by("-pk"):
        theirs = extractors_of([methods.parse(spelling) for spelling in other.params["spellings"]])
        if any(extractor.name in extractors for extractor in theirs):
            work.wait(other)


def _extract(
    work: Work, collection_id: int, extractors: Sequence[Extractor], ids: Ids, spellings: Sequence[str]
) -> None:
    lacking: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(ids), bool))
    for extractor in extractors:
        lacking[extractor.queue] |= ~store.feature_store(collection_id, extractor).held(ids)
    queues = {queue: ids[absent] for queue, absent in lacking.items() if absent.any()}
    for queue, absent in queues.items():
        common = {"collection_id": collection_id, "spellings": spellings}
        parts = _tapering(absent)
        tasks = [(common | {"first": int(part[0]), "last": int(part[-1])}, len(part)) for part in parts]
        work.spawn(batches.extract, tasks, queue)
    if queues:
        work.wait()


def _tapering(ids: Ids) -> Iterator[Ids]:
    """Batches that shrink towards the end, so that all cores finish at about the same time."""
    while len(ids):
        size = int(np.clip(len(ids) // (2 * settings.CORES), 8, EXTRACT_BATCH))
        yield ids[:size]
        ids = ids[size:]


def _plan(collection_id: int, name: str, ids: Ids) -> tuple[Index, Index | None] | None:
    """The index to be made, unsaved, and the one that it extends. None if there is nothing to do."""
    current = Index.objects.filter(collection=collection_id, descriptor=name).first()
    usable = current if current and store.is_usable(current) else None
    if usable and usable.last_image >= ids[-1]:
        return None
    recipe = store.recipe(name)
    index = Index(
        collection_id=collection_id,
        descriptor=name,
        recipe=recipe,
        last_image=int(ids[-1]),
        image_count=len(ids),
    )
    if usable and len(ids) < REFIT_GROWTH * usable.fitted_on:
        index.version, index.fit_key, index.fitted_on = usable.version, usable.fit_key, usable.fitted_on
        return index, usable
    index.version, index.fitted_on = (current.version + 1 if current else 1), len(ids)
    index.fit_key = f"{index.version}-{store.fingerprint([recipe, index.last_image])}"
    return index, None


def _identity(index: Index) -> dict[str, Any]:
    fields = ("collection_id", "descriptor", "fit_key", "last_image", "recipe")
    return {"index": {field: getattr(index, field) for field in fields}}


def _shards(index: Index, base: Index | None, ids: Ids) -> dict[Path, Ids]:
    features = store.feature_store(index.collection_id, descriptors.get(index.descriptor).extractor)
    new = ids[ids > base.last_image] if base else ids
    parts = batched(new, batches.encoded_at_once(features))
    return {batches.encoded_folder(index) / storage.shard_name(part): part for part in parts}


def _publish(work: Work, index: Index, shards: Sequence[Path]) -> None:
    if not index.vectors_folder.exists():
        spaces.join(index.vectors_folder, shards)
    store.publish(index, work.transaction())
    shutil.rmtree(batches.encoded_folder(index), ignore_errors=True)


def _is_derived(collection_id: int, method: Method) -> bool:
    try:
        return not open_indexes(collection_id, method).lacks_faiss
    except NotIndexed:
        return False


def _survey_batches(indexes: Indexes) -> list[range]:
    known, size = batches.quick_survey(indexes)[0], len(indexes.plain.corpus)
    return [*batched(range(known), QUICK_SURVEY_BATCH), *batched(range(known, size), SURVEY_BATCH)]


def _prepare_reranking(work: Work, indexes: Indexes) -> None:
    if not (folder := indexes.prepared_folder) or folder.exists():
        return
    assert indexes.preparation
    surveys = batches.survey_folder(indexes)
    common = {"collection_id": indexes.collection_id, "spelling": str(indexes.method)}
    parts = {
        surveys / f"{rows.start}-{rows.stop}": (common | {"start": rows.start, "stop": rows.stop}, len(rows))
        for rows in _survey_batches(indexes)
    }
    _run(work, batches.survey, [task for part, task in parts.items() if not part.exists()])
    # Copied, because a view would keep its file open.
    found = [{name: array.copy() for name, array in storage.read(part).items()} for part in parts]
    surveyed = {name: np.concatenate([arrays[name] for arrays in found]) for name in found[0]}
    storage.write(folder, indexes.preparation.join(surveyed))
    store.discard_before(folder)
    shutil.rmtree(surveys.parent, ignore_errors=True)
