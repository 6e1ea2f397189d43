"""Refining a search with marks. Each strategy is a choice of the same few steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cbir_common.errors import InputError
from retrieval.engine.feedback import classifier, rocchio, weights
from retrieval.engine.feedback.marks import Marks, evidence
from retrieval.engine.search import Query, Ranking, Search, ordered

DEFAULT = "auto"
SHORTLIST = 1000
"""The classifier and the graph order this many first results, whatever the size of the collection."""
MOST_MARKS = 600
WEIGHT_MARKS = 120
WEIGHT_EXAMPLES = 8
GRAPH_MARKS = 60


@dataclass(frozen=True)
class Strategy:
    title: str
    summary: str
    moves: bool = True
    reweights: bool = True
    classifies: bool = False
    graph_share: float = 0.0


STRATEGIES = {
    "auto": Strategy("Automatic", "Chooses among the others to suit the marks."),
    "rocchio": Strategy(
        "Move the query", "Looks for pictures more like those marked relevant.", reweights=False
    ),
    "reweight": Strategy(
        "Reweight", "Gives more weight to what tells the relevant marks from the others.", moves=False
    ),
    "classifier": Strategy(
        "Classifier",
        "Reweights, then learns from the marks what a relevant picture looks like.",
        classifies=True,
    ),
    "graph": Strategy(
        "Neighbour graph",
        "Reweights, then spreads the marks along chains of similar pictures.",
        classifies=True,
        graph_share=0.7,
    ),
}


@dataclass(frozen=True)
class Refined:
    ranking: Ranking
    """The residual ranking: the marked images are left out."""
    query: Query
    """As the marks moved it."""
    weights: Mapping[str, float]
    strategy: str
    """The one that was used, which is never “auto”."""


def get(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InputError(f"There is no feedback strategy “{name}”. Choose from: {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]


def choose(marks: Marks) -> str:
    """The graph fills in what few marks leave open. Many marks say more than it does, and sooner."""
    return "graph" if len(marks) <= GRAPH_MARKS else "classifier"


def refine(search: Search, query: Query, marks: Marks, top: int, name: str = DEFAULT) -> Refined:
    name = choose(marks) if name == DEFAULT else name
    strategy = get(name)
    search = without(search, marks)
    if not len(marks):
        return Refined(search.rank([query], top)[0], query, search.weights, name)
    marks = marks.sample(MOST_MARKS)
    if strategy.reweights:
        search = replace(search, weights=reweighted(search, query, marks))
    asked = rocchio.moved(search, query, marks) if strategy.moves else query
    if not strategy.classifies:
        return Refined(search.rank([asked], top)[0], asked, search.weights, name)
    rows, scores = search.rank([asked], max(top, SHORTLIST))[0]
    if len(rows):
        head = classifier.scores(search, query, marks, rows[:SHORTLIST], strategy.graph_share)
        scores = np.r_[head, scores[SHORTLIST:] - scores[0] + head.min()]
    return Refined(ordered(rows, scores, top), asked, search.weights, name)


def without(search: Search, marks: Marks) -> Search:
    allowed = np.ones(len(search.corpus), bool) if search.allowed is None else search.allowed.copy()
    allowed[marks.rows] = False
    return replace(search, allowed=allowed)


def reweighted(search: Search, query: Query, marks: Marks) -> dict[str, float]:
    found = evidence(search, [query], marks.sample(WEIGHT_MARKS), WEIGHT_EXAMPLES)
    learned = weights.learn(found, np.array(list(search.weights.values())))
    return dict(zip(search.weights, learned.tolist(), strict=True))
