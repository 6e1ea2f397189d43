"""Spatial verification (Philbin et al., 2007): results whose keypoints line up with the query's move up."""

from collections.abc import Sequence

import numpy as np

from cbir_common.errors import InputError
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.matching import CHANCE, matches, unpacked
from retrieval.engine.rerankers import Reranker
from retrieval.engine.search import Query, Ranking, Search, ordered

DEPTH = 50
HALF = 30
"""This many matches beyond chance add a half to a score; no number of them adds more than 1."""


def _verified(search: Search, query: Query, first: Ranking, top: int) -> Ranking:
    examples = [unpacked(features) for features in query.features.get(SIFT.name, ())]
    if not examples:
        raise InputError("The geometry check needs a query picture. Add one, or choose another re-ranking.")
    results = map(unpacked, search.corpus.features(SIFT.name, search.corpus.ids[first.rows[:DEPTH]]))
    counts = np.array([max(len(matches(one, result, CHANCE + 1)) for one in examples) for result in results])
    evidence = (counts - CHANCE).clip(0)
    scores = first.scores.copy()
    scores[:DEPTH] += evidence / (evidence + HALF)
    return ordered(first.rows, scores, top)


def rerank(search: Search, queries: Sequence[Query], top: int) -> list[Ranking]:
    pairs = zip(queries, search.rank(queries, max(top, DEPTH)), strict=True)
    return [_verified(search, query, first, top) for query, first in pairs]


RERANKER = Reranker(
    "geometry",
    "Moves up results whose details line up with the query's. Best for the same object or place.",
    rerank,
    extractor=SIFT,
    version=2,
)
