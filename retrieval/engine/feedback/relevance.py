"""A topic's relevance model: logistic regression on the weighted descriptors.

It is linear so that it has the form of a query. Adding it to a search costs nothing, and one scan gives the
probability of every image.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.marks import Marks
from retrieval.engine.feedback.rocchio import centre
from retrieval.engine.metric.space import DistanceSpace
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Matrix, as_floats, space_of, stack

FLEXIBILITY = 30.0
BACKGROUND = 1000
BACKGROUND_WEIGHT = 0.1
"""A pool holds only near misses. Unlabelled images, counted lightly as not relevant, show the rest."""
PULL = 4.0
FEW = 10
UNSURE = -1
SURE = 0.5
LEAD = 0.2


@dataclass(frozen=True)
class Model:
    weights: Mapping[str, float]
    directions: Mapping[str, NDArray[np.float32]]
    """One row per descriptor. An image's log-odds are the bias plus its score for this query."""
    bias: float
    relevant: int
    """The number of relevant examples, which decides how far a search trusts the model."""

    def steer(self, query: Query) -> Query:
        """The query, drawn toward what is relevant to the topic. Search with it under `weights`."""
        pull = PULL * self.relevant / (self.relevant + FEW) / self._length(self.directions)
        drawn = {key: centre(query.vectors[key]) + pull * row for key, row in self.directions.items()}
        length = self._length(drawn)
        return Query({key: vector / length for key, vector in drawn.items()})

    def _length(self, vectors: Mapping[str, NDArray]) -> float:
        squares = (weight * float(np.square(vectors[key]).sum()) for key, weight in self.weights.items())
        return max(sum(squares) ** 0.5, 1e-9)


def fit(search: Search, queries: Sequence[Query], marks: Marks) -> Model | None:
    """None without a relevant example, or when there is no other image to tell it from.

    None also for a method that names a distance, whose scores are not linear in the query.
    """
    if any(isinstance(search.corpus.spaces[key], DistanceSpace) for key in search.weights):
        return None
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import LogisticRegression

    unlabelled = np.setdiff1d(np.arange(len(search.corpus)), marks.rows)
    if search.allowed is not None:
        unlabelled = unlabelled[search.allowed[unlabelled]]
    background = np.random.default_rng(0).permutation(unlabelled)[:BACKGROUND]
    truth = np.r_[np.ones(len(queries), bool), marks.relevant, np.zeros(len(background), bool)]
    if truth.all() or not truth.any():
        return None
    roots = {key: max(weight, 1e-6) ** 0.5 for key, weight in search.weights.items()}
    stored = search.corpus.query(np.r_[marks.rows, background]).vectors
    blocks = [
        root * stack([*(centre(query.vectors[key]) for query in queries), as_floats(stored[key])])
        for key, root in roots.items()
    ]
    dense = all(isinstance(block, np.ndarray) for block in blocks)
    features = np.hstack(blocks) if dense else hstack([csr_array(block) for block in blocks], format="csr")
    counts = np.r_[np.ones(len(queries) + len(marks)), np.full(len(background), BACKGROUND_WEIGHT)]
    fitted = LogisticRegression(C=FLEXIBILITY, max_iter=300).fit(features, truth, sample_weight=counts)
    parts = np.split(fitted.coef_.astype(np.float32), np.cumsum([b.shape[1] for b in blocks])[:-1], axis=1)
    directions = {key: part / root for (key, root), part in zip(roots.items(), parts, strict=True)}
    return Model(dict(search.weights), directions, float(fitted.intercept_[0]), int(truth.sum()))


def probabilities(models: Sequence[Model], vectors: Mapping[str, Matrix]) -> NDArray[np.float32]:
    """(models, pictures), in one pass over the pictures' vectors. The models share their descriptors."""
    log_odds: NDArray = np.array([[model.bias] for model in models], np.float32)
    for key in models[0].weights:
        directions = np.vstack([model.weights[key] * model.directions[key] for model in models])
        log_odds = log_odds + space_of(vectors[key]).similarities(directions)
    return (1 + np.tanh(log_odds / 2)) / 2


def recognise(chances: NDArray) -> NDArray[np.intp]:
    """From (categories, pictures), each picture's category: a likely one that is clearly ahead, or UNSURE."""
    best = chances.max(axis=0, initial=0)
    close = chances > best - LEAD
    return np.where((best >= SURE) & (close.sum(axis=0) == 1), np.arange(len(chances)) @ close, UNSURE)
