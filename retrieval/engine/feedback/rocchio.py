"""Rocchio (1971): move the query toward the relevant marks and away from the others."""

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.marks import Marks
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Binary, Dense, Matrix, Space, Sparse, as_floats, stack

TOWARD = 4.0
AWAY = 2.5
FEW = 4
"""This many marks pull with half the full force, so that one mark does not outweigh the query."""


def moved(search: Search, query: Query, marks: Marks) -> Query:
    relevant, other = marks.relevant.sum(), (~marks.relevant).sum()
    toward = TOWARD / (relevant + FEW)
    # Pushing harder than the query and the relevant marks pull would rank the least similar images first.
    away = AWAY / (TOWARD + 1) * (1 + toward * relevant) / (other + FEW)
    pulls = np.where(marks.relevant, toward, -away)
    spaces = search.corpus.spaces
    return Query({key: _moved(spaces[key], query.vectors[key], marks, pulls) for key in search.weights})


def centre(vectors: Matrix) -> NDArray[np.float32]:
    return np.asarray(as_floats(vectors).mean(axis=0), np.float32).reshape(1, -1)


def _moved(space: Space, vectors: Matrix, marks: Marks, pulls: NDArray) -> Matrix:
    if type(space) not in (Dense, Sparse, Binary):
        # A distance between histograms means nothing for a difference of them. Ask with more examples.
        return stack([vectors, space.take(marks.rows[marks.relevant][:FEW])])
    return ((centre(vectors) + pulls @ space.floats(marks.rows)) / (1 + pulls.sum())).astype(np.float32)
