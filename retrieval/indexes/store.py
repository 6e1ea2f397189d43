"""What a collection's indexes hold on disk, and whether it is still what the code would make."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retrieval.collections.models import Collection, Image
from retrieval.engine import descriptors, spaces, storage
from retrieval.engine.descriptors.base import Extractor
from retrieval.engine.methods import IMPORTED
from retrieval.indexes.models import Index, collection_folder

Ids = NDArray[np.int64]

# A finished folder never changes, so a process may keep what it has mapped.
mapped_vectors = lru_cache(maxsize=32)(spaces.load)
mapped_arrays = lru_cache(maxsize=32)(storage.read)


def fingerprint(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:12]


def recipe(name: str) -> dict[str, Any]:
    descriptor = descriptors.get(name)
    return {
        "descriptor_version": descriptor.version,
        "extractor": descriptor.extractor.name,
        "extractor_version": descriptor.extractor.version,
        "parameters": dict(descriptor.parameters),
    }


def is_usable(index: Index) -> bool:
    name = index.descriptor
    fitted = descriptors.exists(name) and index.recipe == recipe(name) and index.fitted_folder.exists()
    return (fitted or name.startswith(IMPORTED)) and index.vectors_folder.exists()


def usable_indexes(collection_id: int, names: Iterable[str]) -> dict[str, Index]:
    indexes = Index.objects.filter(collection=collection_id, descriptor__in=list(names))
    return {index.descriptor: index for index in indexes if is_usable(index)}


def feature_store(collection_id: int, extractor: Extractor) -> storage.FeatureStore:
    folder = collection_folder(collection_id) / "features" / extractor.name / str(extractor.version)
    return storage.FeatureStore(folder)


def last_image(collection_id: int) -> int:
    """Images are only added, with rising ids, so this one number tells whether an index is up to date."""
    newest_first = Image.objects.filter(collection=collection_id).exclude(blob=None).order_by("-pk")
    return newest_first.values_list("pk", flat=True).first() or 0


def image_ids(collection_id: int, last: int, first: int = 0) -> Ids:
    """An image whose picture cannot be had is in no index that is made from pictures."""
    ids = (
        Image.objects.filter(collection=collection_id, pk__range=(first, last))
        .exclude(blob=None)
        .order_by("pk")
    )
    return np.fromiter(ids.values_list("pk", flat=True).iterator(20_000), np.int64)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def publish(index: Index, atomic: AbstractContextManager[None]) -> None:
    """Makes `index`, whose files are complete, the one that is searched, and removes what it replaces."""
    index.size = size_of(index.vectors_folder)
    with atomic:
        list(Collection.objects.select_for_update(no_key=True).filter(pk=index.collection_id))
        current = Index.objects.filter(collection=index.collection_id, descriptor=index.descriptor).first()
        if current and (current.version, current.last_image) > (index.version, index.last_image):
            return
        index.pk = current.pk if current else None
        index.save()
    if current and current.folder != index.folder:
        shutil.rmtree(current.folder, ignore_errors=True)
    discard_before(index.vectors_folder)


def discard_before(folder: Path) -> None:
    """Removes the folders beside this one that are named by a lower number."""
    for other in earlier_than(folder):
        shutil.rmtree(other, ignore_errors=True)


def earlier_than(folder: Path) -> list[Path]:
    earlier = (other for other in folder.parent.glob("[0-9]*") if int(other.name) < int(folder.name))
    return sorted(earlier, key=lambda other: int(other.name))
