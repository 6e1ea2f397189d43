"""Diffusion over the neighbour graph (Zhou et al., 2004; Iscen et al., 2017).

Edges are weighted by rank and not by similarity, so the same settings serve every descriptor.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.engine import neighbours
from retrieval.engine.rerankers import Preparation, Reranker
from retrieval.engine.search import Query, Ranking, Search, ordered
from retrieval.engine.spaces import Rows
from retrieval.engine.storage import Arrays

NEIGHBOURS = 20
ONE_SIDED = 0.05
"""The weight of an edge that only one end names. It is small, or hubs would join unrelated groups."""
CARRIED = 0.9
STEPS = 40
SEEDS = 10
DEPTH = 1000
"""Diffusion runs among this many first results, so its cost does not grow with the collection."""


def link(nearest: Rows) -> Arrays:
    """The graph of images that each name their nearest others, nearest first."""
    from scipy.sparse import csr_array

    size, count = nearest.shape
    by_rank = np.tile(1 / np.arange(1, count + 1, dtype=np.float32), size)
    named = csr_array((by_rank, nearest.ravel(), np.arange(size + 1) * count), shape=(size, size))
    edges = (named * named.T).sqrt() + ONE_SIDED * (named + named.T)
    scale = edges.sum(axis=1).clip(1e-12) ** -0.5
    graph = csr_array(edges * scale * scale[:, None], dtype=np.float32)
    return {"data": graph.data, "indices": graph.indices, "indptr": graph.indptr}


def _survey(search: Search, rows: range) -> Arrays:
    return neighbours.find(search, NEIGHBOURS, rows)._asdict()


def _reuse(search: Search, stored: Arrays) -> Callable[[range], Arrays] | None:
    earlier = neighbours.Neighbours(stored["rows"], stored["scores"])
    if not neighbours.can_extend(search, NEIGHBOURS, earlier):
        return None
    return lambda rows: neighbours.extend(search, earlier, rows)._asdict()


prepare = Preparation(_survey, lambda found: {**found, **link(found["rows"])}, _reuse)


def diffuse(prepared: Arrays, rows: Rows, seeds: NDArray) -> NDArray[np.float32]:
    """Spreads `seeds`, one value or row of values for each of `rows`, along the edges among those rows."""
    from scipy.sparse import csr_array

    size = len(prepared["indptr"]) - 1
    graph = csr_array((prepared["data"], prepared["indices"], prepared["indptr"]), shape=(size, size))
    step = CARRIED * graph[rows][:, rows]
    spread = seeds = seeds.astype(np.float32)
    for _ in range(STEPS):
        spread = seeds + step @ spread
    return spread


def _diffused(prepared: Arrays, first: Ranking, top: int) -> Ranking:
    if not len(first.rows):
        return first
    head = first.rows[:DEPTH]
    places = np.arange(1, len(head) + 1)
    spread = diffuse(prepared, head, (places <= SEEDS) / places**2)
    # The best result keeps its place, or a well-connected neighbour could pass a copy of the query.
    spread[0] = spread.max()
    # The root spaces out values that fall over many decades. What was not reached keeps its order.
    scores = first.scores / 1000
    scores[:DEPTH] += (spread / spread[0]) ** 0.25 * 0.999
    return ordered(first.rows, scores, top)


def rerank(search: Search, queries: Sequence[Query], top: int) -> list[Ranking]:
    assert search.prepared is not None
    return [_diffused(search.prepared, first, top) for first in search.rank(queries, max(top, DEPTH))]


RERANKER = Reranker(
    "graph",
    "Follows chains of similar pictures from the best results. Best for pictures of the same kind.",
    rerank,
    prepare,
    version=2,
)
