"""From a collection and a method to something that can be searched."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

from cbir_common.errors import InputError
from retrieval.engine import approximate, descriptors, rerankers
from retrieval.engine.descriptors.base import Extractor, Features
from retrieval.engine.methods import IMPORTED, Method, Part
from retrieval.engine.search import Search, aligned
from retrieval.engine.spaces import Matrix, Space
from retrieval.engine.storage import Arrays
from retrieval.indexes import store
from retrieval.indexes.distances.searching import DistancePart, distance_parts, provenance
from retrieval.indexes.distances.store import Stored, as_rows
from retrieval.indexes.models import Index

PREPARE_AT_ONCE = 2000
"""Up to this many images, what a re-ranking needs is made when asked for, so that sliders work with it."""


class NotIndexed(InputError):
    """`ensure_indexes` would mend this."""


@dataclass(frozen=True)
class PartIndex:
    """What one part of a method searches, and how a query becomes comparable with it."""

    ids: NDArray[np.int64]
    space: Space
    extractor: Extractor | None = None
    encode: Callable[[Sequence[Features]], Matrix] | None = None
    encode_text: Callable[[Sequence[str]], Matrix] | None = None


def _source(part: Part, index: Index) -> PartIndex:
    ids, space = store.mapped_vectors(index.vectors_folder)
    if part.distance:
        stored = Stored.of(index, part.distance)
        space = stored.space
        if stored.extractor:
            return PartIndex(ids, space, stored.extractor, as_rows)
    if part.descriptor.startswith(IMPORTED):
        return PartIndex(ids, space)
    descriptor, fitted = descriptors.get(part.descriptor), store.mapped_arrays(index.fitted_folder)
    text = descriptor.encode_text
    return PartIndex(
        ids,
        space,
        descriptor.extractor,
        lambda features: descriptor.encode(features, fitted),
        (lambda texts: text(texts, fitted)) if text else None,
    )


@dataclass(frozen=True)
class Indexes:
    """A method's indexes in one collection, and what is derived from them for its weights."""

    collection_id: int
    method: Method
    rows: Mapping[str, Index]
    sources: Mapping[str, PartIndex]
    plain: Search
    """An exact scan of every image, with nothing prepared."""
    distances: Mapping[str, DistancePart]

    @property
    def reranker(self) -> rerankers.Reranker | None:
        return rerankers.get(self.method.rerank) if self.method.rerank else None

    @property
    def preparation(self) -> rerankers.Preparation | None:
        return self.reranker.prepare if self.reranker else None

    def derived_folder(self, kind: str) -> Path:
        """It lies inside one index's version, and so is removed with it."""
        key = store.fingerprint([self.method.weights, [index.fit_key for index in self.rows.values()]])
        return self.rows[self.method.descriptors[0]].folder / key / kind / str(len(self.plain.corpus))

    @property
    def faiss_folder(self) -> Path | None:
        large = len(self.plain.corpus) >= settings.APPROXIMATE_FROM and approximate.suits(self.plain)
        return self.derived_folder("faiss") if large else None

    @property
    def prepared_folder(self) -> Path | None:
        reranker = self.reranker
        if not (reranker and reranker.prepare):
            return None
        return self.derived_folder(f"{reranker.name}-{reranker.version}")

    @property
    def lacks_faiss(self) -> bool:
        return bool((folder := self.faiss_folder) and not folder.exists())

    @property
    def lacks_features(self) -> bool:
        extractor = self.reranker.extractor if self.reranker else None
        if not extractor:
            return False
        return not store.feature_store(self.collection_id, extractor).held(self.plain.corpus.ids).all()

    @property
    def complete(self) -> bool:
        unprepared = (folder := self.prepared_folder) and not folder.exists()
        return not (unprepared or self.lacks_faiss or self.lacks_features)

    def distance_provenance(self, shortlist: object, top: int) -> dict[str, Any]:
        return provenance(self.distances, shortlist, top)

    def accelerated(self) -> Search:
        for part in self.distances.values():
            if shortlist := part.shortlist():
                return replace(self.plain, shortlist=shortlist)
        folder = self.faiss_folder
        return (
            replace(self.plain, shortlist=_mapped_faiss(folder)) if folder and folder.exists() else self.plain
        )

    def ready(self) -> Search:
        """Accelerated where it can be, and with all that the re-ranking needs."""
        search, folder = self.accelerated(), self.prepared_folder
        unprepared = folder and not folder.exists() and len(search.corpus) > PREPARE_AT_ONCE
        if unprepared or self.lacks_features:
            raise NotIndexed(f"Re-ranking by {self.method.rerank} is not prepared for this method yet.")
        if folder and folder.exists():
            return replace(search, prepared=store.mapped_arrays(folder))
        return (
            replace(search, prepared=_prepared_now(self.collection_id, self.method, folder))
            if folder
            else search
        )

    @property
    def provenance(self) -> dict[str, Any]:
        facts = {
            "method": str(self.method),
            "weights": self.method.weights,
            "indexes": {name: index.provenance for name, index in self.rows.items()},
        }
        return facts | ({"rerank_version": self.reranker.version} if self.reranker else {})


_mapped_faiss = lru_cache(maxsize=4)(approximate.load)


@lru_cache(maxsize=8)
def _prepared_now(collection_id: int, method: Method, _versions: Path) -> Arrays:
    indexes = open_indexes(collection_id, method)
    assert indexes.preparation
    return indexes.preparation(indexes.plain)


def open_indexes(collection_id: int, method: Method) -> Indexes:
    # An index may be replaced between reading its row and mapping its files; a second look finds it.
    with suppress(FileNotFoundError, NotIndexed):
        return _opened(collection_id, method)
    return _opened(collection_id, method)


def is_complete(collection_id: int, method: Method) -> bool:
    try:
        return open_indexes(collection_id, method).complete
    except NotIndexed:
        return False


def _opened(collection_id: int, method: Method) -> Indexes:
    rows = store.usable_indexes(collection_id, method.descriptors)
    if absent := [name for name in method.descriptors if name not in rows]:
        raise NotIndexed(f"The collection has no index of {', '.join(absent)} yet.")
    distances = distance_parts(method, rows)
    if unprepared := [key for key, part in distances.items() if not part.complete]:
        raise NotIndexed(f"The collection is not prepared for {', '.join(unprepared)} yet.")
    sources = {part.key: _source(part, rows[part.descriptor]) for part in method.parts}
    extractors = {extractor.name: extractor for extractor in extractors_of([method])}

    def features(extractor: str, ids: ArrayLike) -> list[Features]:
        return store.feature_store(collection_id, extractors[extractor]).get(ids)

    corpus = aligned({key: (source.ids, source.space) for key, source in sources.items()})
    plain = Search(replace(corpus, features=features), method.weights)
    return Indexes(collection_id, method, rows, sources, plain, distances)


def extractors_of(wanted: Sequence[Method]) -> list[Extractor]:
    names = (name for method in wanted for name in method.descriptors if not name.startswith(IMPORTED))
    own = (descriptors.get(name).extractor for name in names)
    extra = (rerankers.get(method.rerank).extractor for method in wanted if method.rerank)
    return list({extractor.name: extractor for extractor in (*own, *extra) if extractor}.values())
