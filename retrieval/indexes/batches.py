"""The steps of indexing that run side by side, each in bounded memory."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image as Picture

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.work import Work
from retrieval.collections.models import Image, blob_path
from retrieval.engine import approximate, descriptors, methods, picture, spaces, storage
from retrieval.engine.descriptors.base import Descriptor, Features
from retrieval.indexes import store
from retrieval.indexes.distances.searching import distance_parts
from retrieval.indexes.models import Index
from retrieval.indexes.opening import Indexes, extractors_of, open_indexes

PICTURES_AT_ONCE = 16
FIT_IMAGES = 20_000
FIT_BYTES = 128 << 20
ENCODE_BYTES = 16 << 20


def extract(work: Work, collection_id: int, spellings: Sequence[str], first: int, last: int) -> None:
    """Decodes each picture once, for all of this queue's extractors that lack it."""
    in_range = Image.objects.filter(collection=collection_id, pk__range=(first, last)).order_by("pk")
    images = list(in_range.exclude(blob=None))
    ids = np.array([image.pk for image in images])
    wanted = extractors_of([methods.parse(spelling) for spelling in spellings])
    extractors = [extractor for extractor in wanted if extractor.queue == work.job.queue]
    stores = {extractor: store.feature_store(collection_id, extractor) for extractor in extractors}
    lacking = {extractor: ~features.held(ids) for extractor, features in stores.items()}
    side = max(extractor.side for extractor in extractors)
    extracted: dict[str, list[Features]] = defaultdict(list)
    undone = np.flatnonzero(np.any(list(lacking.values()), axis=0))
    for positions in batched(undone, PICTURES_AT_ONCE):
        decoded = [_decoded(images[position], side) for position in positions]
        shrunk = {
            edge: [picture.shrink(one, edge) for one in decoded] for edge in {e.side for e in extractors}
        }
        for extractor, absent in lacking.items():
            if pictures := list(compress(shrunk[extractor.side], absent[positions])):
                extracted[extractor.name] += extractor.extract(pictures)
    for extractor, absent in lacking.items():
        if absent.any():
            stores[extractor].add(ids[absent], extracted[extractor.name])


def _decoded(image: Image, side: int) -> Picture:
    assert image.blob_id
    try:
        return picture.decode(blob_path(image.blob_id), side)
    except InputError as error:
        raise InputError(f"{image.name} cannot be indexed: {error}.") from error


def _planned(fields: dict[str, Any]) -> tuple[Index, Descriptor, storage.FeatureStore]:
    index = Index(**fields)
    if index.recipe != store.recipe(index.descriptor):
        raise InputError(f"This worker has another version of {index.descriptor}. Ask for the index again.")
    descriptor = descriptors.get(index.descriptor)
    return index, descriptor, store.feature_store(index.collection_id, descriptor.extractor)


def fit(work: Work, index: dict[str, Any]) -> None:
    planned, descriptor, features = _planned(index)
    ids = store.image_ids(planned.collection_id, planned.last_image)
    size = min(len(ids), FIT_IMAGES, max(1, FIT_BYTES // features.bytes_per_image()))
    sample = np.sort(np.random.default_rng(0).choice(ids, size, replace=False))
    sampled = features.get(sample)
    storage.write(planned.fitted_folder, descriptor.fit(sampled))
    if size == len(ids) <= encoded_at_once(features):  # all is in memory already, which spares a step
        _encode(planned, descriptor, ids, sampled)


def encoded_at_once(features: storage.FeatureStore) -> int:
    return max(1, ENCODE_BYTES // features.bytes_per_image())


def encoded_folder(index: Index) -> Path:
    return index.folder / "encoded" / str(index.last_image)


def encode(work: Work, index: dict[str, Any], first: int, last: int) -> None:
    planned, descriptor, features = _planned(index)
    ids = store.image_ids(planned.collection_id, last, first)
    _encode(planned, descriptor, ids, features.get(ids))


def _encode(index: Index, descriptor: Descriptor, ids: store.Ids, features: Sequence[Features]) -> None:
    vectors = descriptor.encode(features, storage.read(index.fitted_folder))
    spaces.save(encoded_folder(index) / storage.shard_name(ids), ids, vectors)


def derive(work: Work, collection_id: int, spelling: str) -> None:
    """What depends on a method: its distances and its FAISS index."""
    method = methods.parse(spelling)
    for part in distance_parts(method, store.usable_indexes(collection_id, method.descriptors)).values():
        part.build(work)
    indexes = open_indexes(collection_id, method)
    if (folder := indexes.faiss_folder) and not folder.exists():
        approximate.build(indexes.plain, *store.earlier_than(folder)[-1:]).save(folder)
        store.discard_before(folder)


def survey_folder(indexes: Indexes) -> Path:
    assert indexes.reranker
    return indexes.derived_folder(f"{indexes.reranker.name}-{indexes.reranker.version}-survey")


def quick_survey(indexes: Indexes) -> tuple[int, Callable[[range], storage.Arrays] | None]:
    """How many first rows an earlier preparation still serves, and the survey that makes use of it."""
    assert indexes.preparation and indexes.prepared_folder
    for earlier in store.earlier_than(indexes.prepared_folder)[-1:]:
        if quick := indexes.preparation.reuse(indexes.plain, storage.read(earlier)):
            return int(earlier.name), quick
    return 0, None


def survey(work: Work, collection_id: int, spelling: str, start: int, stop: int) -> None:
    """Some images' part of what a re-ranking stores, such as their nearest neighbours."""
    indexes = open_indexes(collection_id, methods.parse(spelling))
    assert indexes.preparation
    rows, (known, quick) = range(start, stop), quick_survey(indexes)
    found = (
        quick(rows) if quick and stop <= known else indexes.preparation.survey(indexes.accelerated(), rows)
    )
    storage.write(survey_folder(indexes) / f"{start}-{stop}", found)
