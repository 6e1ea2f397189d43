"""A kernel classifier (regularised least squares) over a shortlist, alone or with the neighbour graph.

The query counts as one more relevant mark. Far from every mark the score is 0, between the two verdicts, so
the classifier needs neither both kinds of mark nor many.
"""

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.marks import Marks
from retrieval.engine.rerankers import graph
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Binary, Rows

LOCALITY = 3.0
RIDGE = 0.3
NOT_RELEVANT = -0.2
"""Near 0, because a marked miss was among the best results, and so is like the hits in most respects."""


def scores(search: Search, query: Query, marks: Marks, rows: Rows, graph_share: float) -> NDArray:
    """One score for each of `rows`, which holds none of the marks."""
    known = 1 + len(marks)
    similar = _similarities(search, query, np.r_[marks.rows, rows], None if graph_share else len(marks))
    kernel = np.exp(LOCALITY * (np.minimum(similar[:known], 1) - 1))
    if graph_share:
        kernel = (1 - graph_share) * kernel + graph_share * _reach(similar, known)
    verdicts = np.r_[1, np.where(marks.relevant, 1, NOT_RELEVANT)]
    return np.linalg.solve(kernel[:, :known] + RIDGE * np.eye(known), verdicts) @ kernel[:, known:]


def _similarities(search: Search, query: Query, rows: Rows, first: int | None) -> NDArray[np.float32]:
    """The query and the `first` of the rows, against the query and all of them."""
    to_query = np.r_[1, search.scores(query, rows)]
    similar = np.zeros((1 + len(rows[:first]), 1 + len(rows)), np.float32)
    for key, weight in search.weights.items() if len(similar) > 1 else ():
        space = search.corpus.spaces[key]
        examples = space.floats(rows[:first]) if type(space) is Binary else space.take(rows[:first])
        # A scan of a subset is in single precision, which is enough here and twice as fast.
        similar[1:, 1:] += np.float32(weight) * space.subset(rows).similarities(examples)
    similar[0], similar[:, 0] = to_query, to_query[: len(similar)]
    return similar


def _reach(similar: NDArray[np.float32], known: int) -> NDArray[np.float32]:
    """How much of each of the first images' mass diffuses to every image, 1 being what it keeps itself."""
    size = len(similar)
    count = min(graph.NEIGHBOURS, size - 1)
    distant = -similar
    np.fill_diagonal(distant, np.inf)
    nearest = np.argpartition(distant, count - 1, axis=1)[:, :count]
    nearest = np.take_along_axis(nearest, np.take_along_axis(distant, nearest, 1).argsort(axis=1), 1)
    reach = graph.diffuse(graph.link(nearest), np.arange(size), np.eye(size, known)).T
    return reach / reach.diagonal().mean()
