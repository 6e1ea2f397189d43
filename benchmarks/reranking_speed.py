"""The time that re-ranking takes.

The vectors are seeded and clustered, of 128 dimensions, and scanned exactly. A query asks for 34 results. The
geometry check reads the keypoints of 50 UKBench photos from memory, whatever the collection's size.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import labelled_sets, synthetic
from benchmarks.harness import median_seconds, publish, table
from retrieval.engine import rerankers
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.rerankers import geometry, graph
from retrieval.engine.search import Corpus, Query, Search
from retrieval.engine.spaces import space_of

SIZES = (2_000, 20_000)


def main() -> None:
    photos = labelled_sets.extract(labelled_sets.paths("ukbench")[: geometry.DEPTH], SIFT).features
    rows = []
    for size in SIZES:
        members = synthetic.clusters(size + 1, size // 100)
        vectors = np.concatenate(list(synthetic.clustered(members, size // 100, 128)))
        corpus = Corpus(np.arange(size), {"x": space_of(vectors[1:])}, lambda name, ids: photos)
        search, prepared = Search(corpus, {"x": 1}), dict[str, np.ndarray]()
        building = median_seconds(lambda: prepared.update(graph.prepare(search)), 1)  # noqa: B023
        query = Query({"x": vectors[:1]}, {SIFT.name: photos[:1]})
        ranking = partial(rerankers.rank, replace(search, prepared=prepared), queries=[query], top=34)
        times = (
            f"{1000 * median_seconds(partial(ranking, name)):.1f} ms" for name in (None, *rerankers.names())
        )
        stored = sum(array.nbytes for array in prepared.values()) / size
        rows.append([f"{size:,}", *times, f"{building:.1f} s", f"{stored:.0f}"])
    names = (f"`{name}`" for name in rerankers.names())
    publish(
        __file__,
        __doc__,
        table(["Images", "None", *names, "Building the graph", "Its bytes per image"], rows),
    )


if __name__ == "__main__":
    main()
