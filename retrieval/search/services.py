"""Searching a collection: one query for a person, or a batch for a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbir_common.errors import InputError
from retrieval.collections import pictures
from retrieval.collections.models import Collection, Image, blob_path
from retrieval.engine import approximate, copies, methods, picture, rerankers
from retrieval.engine.methods import Method
from retrieval.engine.metric.space import PivotShortlist, raw_distances
from retrieval.engine.search import Query, Ranking, Search
from retrieval.engine.spaces import Similarities
from retrieval.indexes import store
from retrieval.indexes.opening import Indexes, NotIndexed, open_indexes
from retrieval.search.inputs import query_inputs
from retrieval.search.inputs.query_inputs import Example, QueryInput

DEFAULT_TOP = 34
RECALL_QUERIES = 32
COPY_CANDIDATES = 8


@dataclass(frozen=True)
class Opened:
    indexes: Indexes
    search: Search

    def queries(self, asked: Sequence[QueryInput]) -> list[Query]:
        return query_inputs.queries(self.indexes, asked)

    def stored_query(self, rows: Sequence[int]) -> Query:
        return query_inputs.stored_query(self.indexes, rows)

    def rank(self, queries: Sequence[Query], top: int) -> list[Ranking]:
        if top < 1:
            raise InputError("The number of results must be 1 or more.")
        return rerankers.rank(self.search, self.indexes.method.rerank, queries, top)

    def provenance(self, top: int) -> dict[str, Any]:
        """Call it after ranking. `recall` was measured on the collection's own images when it was indexed."""
        shortlist = self.search.shortlist
        if isinstance(shortlist, approximate.FaissShortlist) and (
            setting := shortlist.setting(self.search, top)
        ):
            return self.indexes.provenance | {"search": "faiss", "recall": setting.recall}
        exact = self.indexes.provenance | {"search": "exact", "recall": 1.0}
        return exact | self.indexes.distance_provenance(shortlist, top)


def open_search(collection: Collection, method: Method | str, allowed: ArrayLike | None = None) -> Opened:
    indexes = open_indexes(collection.pk, methods.parse(method) if isinstance(method, str) else method)
    search = indexes.ready()
    return Opened(
        indexes, search if allowed is None else replace(search, allowed=search.corpus.mask(allowed))
    )


class Hit(NamedTuple):
    image: Image
    score: float | None
    shares: dict[str, float]
    distance: float | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    searched: int
    """How many images could have been returned."""
    unindexed: int
    weights: dict[str, float]
    provenance: dict[str, Any]


Refine = Callable[[Opened, Query, int], tuple[Search, Query, Ranking]]
"""Ranks in place of `Opened.rank`. It also returns the weights and query that the shares should explain."""


def search(
    collection: Collection,
    method: Method | str,
    ask: QueryInput,
    top: int = DEFAULT_TOP,
    allowed: ArrayLike | None = None,
    refine: Refine | None = None,
) -> Results:
    return search_each(collection, method, [ask], top, allowed, refine)[0]


def search_each(
    collection: Collection,
    method: Method | str,
    asked: Sequence[QueryInput],
    top: int = DEFAULT_TOP,
    allowed: ArrayLike | None = None,
    refine: Refine | None = None,
) -> list[Results]:
    opened = open_search(collection, method, allowed)
    corpus = opened.search.corpus
    queries = opened.queries(asked)
    if refine:
        answers = [refine(opened, query, top) for query in queries]
    else:
        answers = [(opened.search, *pair) for pair in zip(queries, opened.rank(queries, top), strict=True)]
    found = {image for _, _, ranking in answers for image in corpus.ids[ranking.rows].tolist()}
    images = Image.objects.in_bulk(found)

    def results(query: Query, used: Search, refined: Query, ranking: Ranking) -> Results:
        shares = {key: part.tolist() for key, part in used.shares(refined, ranking.rows).items()}
        scored = zip(corpus.ids[ranking.rows].tolist(), ranking.scores.tolist(), strict=True)
        distances = raw_distances(used, query, ranking.rows)
        hits = [
            Hit(images[image], score, {key: part[place] for key, part in shares.items()}, distances[place])
            for place, (image, score) in enumerate(scored)
        ]
        searched = len(corpus) if used.allowed is None else int(np.count_nonzero(used.allowed))
        unindexed = max(collection.image_count - len(corpus), 0)
        return Results(
            hits, searched, unindexed, dict(used.weights), replace(opened, search=used).provenance(top)
        )

    return [results(query, *answer) for query, answer in zip(queries, answers, strict=True)]


class Ranked(NamedTuple):
    ids: NDArray[np.int64]
    scores: Similarities


class Batch(NamedTuple):
    rankings: list[Ranked]
    provenance: dict[str, Any]


def rank_batch(
    collection: Collection,
    method: Method | str,
    asked: Sequence[QueryInput],
    top: int,
    allowed: ArrayLike | None = None,
    depth: int | None = None,
) -> Batch:
    """FAISS is used only if it reaches its recall on these very queries, and that figure is recorded.

    A tolerance is always honoured, as in a search for `depth` results, since its cost is what gets judged.
    """
    opened = open_search(collection, method, allowed)
    corpus = opened.search.corpus
    if allowed is not None and len(unindexed := np.setdiff1d(allowed, corpus.ids)):
        unobtainable = list(pictures.failed(collection.pk).values_list("pk", flat=True))
        if absent := len(np.setdiff1d(unindexed, unobtainable)):
            raise NotIndexed(
                f"The indexes of {opened.indexes.method} lack {absent:,} of the images to be searched."
            )
    queries = opened.queries(asked)
    provenance = opened.provenance(top)
    exact = replace(opened, search=replace(opened.search, shortlist=None))
    sample = queries[:: len(queries) // RECALL_QUERIES + 1]
    if isinstance(opened.search.shortlist, PivotShortlist):
        opened.search.shortlist.depth = depth = min(depth or top, top)
        recall = approximate.recall(opened.rank(sample, depth), exact.rank(sample, depth))
        measured = {"recall": round(recall, 4), "recall_queries": len(sample), "recall_depth": depth}
        provenance = opened.provenance(top) | measured
    elif isinstance(opened.search.shortlist, approximate.FaissShortlist):
        used = provenance["search"] == "faiss"
        recall = approximate.recall(opened.rank(sample, top), exact.rank(sample, top)) if used else 0
        if recall >= approximate.MIN_RECALL:
            provenance |= {"recall": round(recall, 4), "recall_queries": len(sample)}
        else:
            opened, provenance = exact, exact.provenance(top)
    return Batch([Ranked(corpus.ids[rows], scores) for rows, scores in opened.rank(queries, top)], provenance)


def near_copies(collection: Collection, blob: Example) -> list[Image]:
    """Images with the same bytes, then those that show the same picture resized, retouched or trimmed.

    The latter are looked for among an index's nearest results, so a collection without one yields none.
    """
    equal = list(collection.images.filter(blob=blob.digest).order_by("pk"))
    usable = [index.descriptor for index in collection.indexes.all() if store.is_usable(index)]
    names = [name for name in usable if not name.startswith(methods.IMPORTED)]
    if not names:
        return equal
    finders = [name for name in methods.parse(methods.DEFAULT).descriptors if name in names] or names[:1]
    hits = search(collection, "+".join(finders), QueryInput([blob]), COPY_CANDIDATES + len(equal)).hits
    asked = picture.decode(blob.path, copies.SIDE)
    others = (hit.image for hit in hits if hit.image not in equal)
    return equal + [
        image
        for image in others
        if image.blob_id and copies.are_copies(asked, picture.decode(blob_path(image.blob_id), copies.SIDE))
    ]
