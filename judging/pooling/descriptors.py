"""Handing the classifier what a collection's indexes know about its images."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from cbir_common.database.schema import migrate
from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from cbir_common.trec_ids import decode_id
from judging.evaluation.pooling.looks import describe
from judging.evaluation.pooling.pool import Floats, Integers
from judging.guesses.vectors import known_vectors
from retrieval.collections.services import collection_named
from retrieval.indexes import store
from retrieval.indexes.models import Index
from retrieval.indexes.services import ensure_indexes


def usable_indexes(collection_id: int) -> list[Index]:
    return [
        index
        for index in Index.objects.filter(collection=collection_id).order_by("descriptor")
        if store.is_usable(index)
    ]


def looks_of(collection_id: int, indexes: Sequence[Index], image_ids: Integers) -> Floats | None:
    """From each index, and each network behind the built-in guesses, that has all of the images."""
    vectors = []
    for index in indexes:
        ids, space = store.mapped_vectors(index.vectors_folder)
        rows = np.searchsorted(ids, image_ids).clip(max=len(ids) - 1)
        if len(rows) and (ids[rows] == image_ids).all():
            vectors.append((space, rows))
    guessed = known_vectors(collection_id, image_ids.astype(np.int64), [one.descriptor for one in indexes])
    indexed = (space.floats(rows) for space, rows in vectors)
    return describe(chain(indexed, guessed), len(image_ids)) if vectors or guessed else None


def describer(collection_name: str) -> Callable[[Sequence[str]], Floats | None]:
    """For a command: looks by TREC id. A collection without an up-to-date index is indexed first."""
    migrate()
    collection = collection_named(collection_name)
    last = store.last_image(collection.pk)
    current = any(index.last_image == last for index in usable_indexes(collection.pk))
    if not current and (job := ensure_indexes(collection, "classic")):
        run_here(job)
    indexes, ids = usable_indexes(collection.pk), dict(collection.images.values_list("name", "pk"))

    def looks(trec_ids: Sequence[str]) -> Floats | None:
        names = [decode_id(trec_id) for trec_id in trec_ids]
        if unknown := [name for name in names if name not in ids]:
            raise InputError(
                f"A run names “{unknown[0]}”, which is no image of the collection “{collection}”."
            )
        return looks_of(collection.pk, indexes, np.array([ids[name] for name in names], np.int64))

    return looks
