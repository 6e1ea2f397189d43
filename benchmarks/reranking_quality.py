"""Local features and re-ranking.

Corel-1k and flowers are scored by MAP, each image in turn the query and itself left out. UKBench is scored by
N-S, the views of the query's object among the top four (at most 4). Indexes are fitted to the set searched.

The defaults of the local descriptors, and the best blend, were chosen on UKBench's first 100 objects. Those
of `graph` were chosen on every second Corel image, with flowers and those 100 objects as checks; one of them,
the weights of the seeds, also on the outside queries. `expand` was not tuned, and of `geometry` only the
number of axes, on those 100 objects. "Other queries" counts only the remaining images, still searching the
whole set. "Outside queries" puts the tuning half of Corel in the collection and asks with the other half; the
descriptors' PCA is still fitted to both.
"""

from functools import cache
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks import labelled_sets as sets
from benchmarks.harness import publish, table
from retrieval.engine import methods, rerankers
from retrieval.engine.descriptors import aggregation, vlad
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.search import Corpus, Query, Search
from retrieval.engine.spaces import space_of

BEST = "dinov2+vlad"
TARGETS = [
    ("corel1k", "classic/graph", 0.76),
    ("corel1k", "dinov2/graph", 0.98),
    ("ukbench", "bow", 3.5),
    ("ukbench", "bow/geometry", 3.7),
    ("ukbench", "vlad", 3.65),
    ("ukbench", "fisher", 3.65),
    ("ukbench", "vlad+color", 3.87),
    ("ukbench", BEST, 3.96),
]
EVERY_IMAGE = np.arange(1000)
UNTUNED = {"corel1k": EVERY_IMAGE % 2 == 1, "ukbench": EVERY_IMAGE >= 400}


@cache
def quality(data_set: str, text: str, outside: bool = False) -> NDArray[np.float64]:
    """N-S or average precision, for each query."""
    method, truth = methods.parse(text), sets.labels(data_set)
    everyone = np.arange(len(truth))
    asking, held = (everyone[1::2], everyone[::2]) if outside else (everyone, everyone)
    vectors = {name: sets.vectors(data_set, name) for name in method.descriptors}
    keypoints = sets.extracted(data_set, SIFT).features if method.rerank == "geometry" else []
    spaces = {name: space_of(rows[held]) for name, rows in vectors.items()}
    corpus = Corpus(held, spaces, lambda _, ids: [keypoints[image] for image in np.asarray(ids)])
    queries = [
        Query(
            {name: rows[[image]] for name, rows in vectors.items()}, {SIFT.name: keypoints[image : image + 1]}
        )
        for image in asking
    ]
    rankings = rerankers.rank(Search(corpus, method.weights), method.rerank, queries, len(held))
    found = held[np.array([ranking.rows for ranking in rankings])]
    hits = truth[found] == truth[asking, None]
    if data_set == "ukbench":
        return hits[:, :4].sum(axis=1)
    hits = hits[found != asking[:, None]].reshape(len(asking), -1)
    return (hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1) * hits).sum(axis=1) / hits.sum(axis=1)


def target_row(data_set: str, method: str, target: float) -> list[object]:
    values = quality(data_set, method)
    verdict = "yes" if values.mean() >= target else "**no**"
    measured = (f"{part.mean():.3f}" for part in (values, values[UNTUNED[data_set]]))
    return [data_set, f"`{method}`", f"≥ {target}", *measured, verdict]


def effect_row(method: str) -> list[str]:
    cases = [("corel1k", False), ("corel1k", True), ("flowers", False), ("ukbench", False)]
    return [f"`{method}`", *(f"{quality(name, method, outside).mean():.3f}" for name, outside in cases)]


def length_row(dimensions: int) -> list[object]:
    keypoints = sets.extracted("ukbench", SIFT).features
    with patch.object(aggregation, "DIMENSIONS", dimensions):
        rows = vlad.DESCRIPTOR.encode(keypoints, vlad.DESCRIPTOR.fit(keypoints))
    alone = rows @ rows.T
    blended = alone + sets.similarities("ukbench", {"color": 1})
    scores = (sets.ns_score(method, sets.labels("ukbench")) for method in (alone, blended))
    return [f"{rows.shape[1]:,}", *(f"{score:.3f}" for score in scores)]


def main() -> None:
    targets = [target_row(*target) for target in TARGETS]
    compared = [
        base + rerank for base in ("classic", "dinov2", "vlad") for rerank in ("", "/expand", "/graph")
    ]
    effects = [effect_row(method) for method in compared]
    publish(
        __file__,
        __doc__,
        table(["Set", "Method", "Target", "All queries", "Other queries", "Met"], targets),
        "## What re-ranking changes",
        table(["Method", "Corel-1k", "Corel, outside queries", "Flowers", "UKBench"], effects),
        "## The length of `vlad`",
        "The default of 256 dimensions lies close to the 250 objects of this set, which flatters it. The "
        "last row has no PCA, as in a collection of under 512 images.",
        table(["Dimensions", "`vlad`", "`vlad+color`"], map(length_row, (128, 256, 384, 8192))),
    )


if __name__ == "__main__":
    main()
