"""A million vectors.

One top-34 query at a time over 1,000,000 unit vectors of 128 dimensions, in 2,000 clusters of uneven size
whose noise is as long as their centres. The 200 queries are new draws from the same clusters, not stored
vectors. Relevue's time is `Search.rank`, exact re-scoring included; its recall is against exact NumPy.
Memory is the peak of a process that opens the index and answers the queries, mapped files included. Every
contender may use all cores.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import synthetic
from benchmarks.harness import publish, table, whole_process
from retrieval.engine import approximate, spaces, storage
from retrieval.engine.search import Corpus, Query, Search

COUNT, DIMENSIONS, CLUSTERS, QUERIES, TOP = 1_000_000, 128, 2000, 200, 34
CACHE = Path(tempfile.gettempdir()) / "relevue-million"


def queries() -> NDArray[np.float32]:
    return next(synthetic.clustered(synthetic.clusters(QUERIES, CLUSTERS, 1), CLUSTERS, DIMENSIONS, 1))


def opened(shortlist: approximate.FaissShortlist | None = None) -> Search:
    ids, space = spaces.load(CACHE / "vectors")
    return Search(Corpus(ids, {"vectors": space}), {"vectors": 1.0}, shortlist=shortlist)


def timed(answer: Callable[[NDArray], NDArray], count: int = QUERIES) -> dict:
    seconds, found = [], []
    for query in queries()[:count]:
        start = time.perf_counter()
        found.append(answer(query).tolist())
        seconds.append(time.perf_counter() - start)
    return {"ms": 1000 * statistics.median(seconds), "found": found}


def generate() -> dict:
    if not (CACHE / "vectors").exists():
        blocks = synthetic.clustered(synthetic.clusters(COUNT, CLUSTERS), CLUSTERS, DIMENSIONS)
        storage.write(CACHE / "vectors", {"ids": np.arange(COUNT), "vectors": blocks})
    return {}


def build() -> dict:
    shutil.rmtree(CACHE / "faiss", ignore_errors=True)
    approximate.build(opened()).save(CACHE / "faiss")
    return {}


def relevue() -> dict:
    search = opened(approximate.load(CACHE / "faiss"))
    return timed(lambda query: search.rank([Query({"vectors": query[None]})], TOP)[0].rows)


def exact_numpy() -> dict:
    vectors = np.load(CACHE / "vectors" / "vectors.npy")
    return timed(lambda query: np.argpartition(vectors @ query, -TOP)[-TOP:])


def faiss_flat() -> dict:
    import faiss

    index = faiss.IndexFlatIP(DIMENSIONS)
    index.add(np.load(CACHE / "vectors" / "vectors.npy", mmap_mode="r"))
    return timed(lambda query: index.search(query[None], TOP)[1][0], 40)


STEPS = {step.__name__: step for step in (generate, build, relevue, exact_numpy, faiss_flat)}


def main() -> None:
    runs = {name: whole_process([sys.executable, "-m", "benchmarks.million_speed", name]) for name in STEPS}
    ours, exact, flat = (json.loads(runs[name].output) for name in ("relevue", "exact_numpy", "faiss_flat"))
    recall = np.mean([np.isin(a, b).mean() for a, b in zip(exact["found"], ours["found"], strict=True)])
    rows = [
        ("Exact NumPy", f"{exact['ms']:.1f} ms", ""),
        ("FAISS `IndexFlatIP`", f"{flat['ms']:.1f} ms", ""),
        ("Relevue", f"{ours['ms']:.2f} ms", ""),
        ("Faster than the faster of those", f"{min(exact['ms'], flat['ms']) / ours['ms']:.0f}×", "≥ 5×"),
        ("Recall of the top 34", f"{recall:.4f}", "≥ 0.99"),
        ("Memory while searching", f"{runs['relevue'].megabytes:.0f} MB", "≤ 1 GB"),
        ("Memory while building", f"{runs['build'].megabytes:.0f} MB", "≤ 1 GB"),
        ("Building and measuring the index", f"{runs['build'].seconds:.0f} s", ""),
    ]
    publish(__file__, __doc__, table(["", "Measured", "Target"], rows))


if __name__ == "__main__":
    print(json.dumps(STEPS[sys.argv[1]]())) if sys.argv[1:] else main()
