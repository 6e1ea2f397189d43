"""Query expansion (Chum et al., 2007): ask again, with the best results added to the query."""

from collections.abc import Sequence

import numpy as np

from retrieval.engine.rerankers import Reranker
from retrieval.engine.search import Query, Ranking, Search
from retrieval.engine.spaces import Rows, as_floats, stack

VOTES = np.array([3, 2, 1, 1, 1])
"""How many times each of the first results counts as an example."""
QUERY_VOTES = 4


def expanded(search: Search, query: Query, best: Rows) -> Query:
    """Examples are repeated rather than scaled, which also suits distances other than the inner product."""
    vectors = {}
    for key in search.weights:
        examples = as_floats(query.vectors[key])
        results = search.corpus.spaces[key].floats(best.repeat(VOTES[: len(best)]))
        vectors[key] = stack([*[examples] * QUERY_VOTES, results])
    return Query(vectors)


def rerank(search: Search, queries: Sequence[Query], top: int) -> list[Ranking]:
    firsts = search.rank(queries, len(VOTES))
    pairs = zip(queries, firsts, strict=True)
    return search.rank([expanded(search, query, first.rows) for query, first in pairs], top)


RERANKER = Reranker("expand", "Searches again, with the best results added to the query.", rerank)
