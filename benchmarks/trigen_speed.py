"""Search under any distance: speed.

Jeffrey divergence, ten nearest neighbours among the `rgb` histograms of 100,000 random crops of the Corel-1k,
flowers and UKBench photos, one query at a time on one core. The queries are crops of 100 further photos, of
which the index holds nothing. Speed-ups are against the faster of two scans: Relevue's own, and one written
for this distance alone, which stores the bins as columns, reads only those that the query fills, and takes
one logarithm per value by keeping x·log x in a second matrix. The index's settings for large collections
were chosen on another draw of crops and queries from the same photos.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import harness, labelled_sets
from retrieval.engine.descriptors.rgb import histogram
from retrieval.engine.metric import distances, scan, trial
from retrieval.engine.metric.formulas import TINY, Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.modifiers import BASES
from retrieval.engine.metric.table import PivotTable
from retrieval.engine.picture import decode

ROWS, QUERIES, NEIGHBOURS = 100_000, 100, 10
TOLERANCES = (0.001, 0.01, 0.03, 0.1, 0.3)
SEED = 1
CACHE = Path(tempfile.gettempdir()) / f"relevue-trigen-crops-{SEED}.npz"


def crops(photos: Sequence[Path], count: int, generator: np.random.Generator) -> Floats:
    histograms = []
    for path, numbers in zip(photos, np.array_split(range(count), len(photos)), strict=True):
        picture = decode(path, 192)
        for _ in numbers:
            size = generator.uniform(0.3, 0.9, 2) * picture.size
            corner = generator.uniform(0, picture.size - size)
            histograms.append(histogram(picture.crop((*corner, *(corner + size)))))
    return np.stack(histograms)


def histograms() -> tuple[Floats, Floats]:
    if not CACHE.exists():
        generator = np.random.default_rng(SEED)
        scenes = [*labelled_sets.paths("corel1k"), *labelled_sets.paths("flowers")]
        scenes = [scenes[number] for number in generator.permutation(len(scenes))]
        # UKBench shows each object four times, so none of its photos could be called unseen.
        rows = crops(scenes[QUERIES:] + labelled_sets.paths("ukbench"), ROWS, generator)
        np.savez(CACHE, rows=rows, queries=crops(scenes[:QUERIES], QUERIES, generator))
    with np.load(CACHE) as stored:
        return stored["rows"], stored["queries"]


def column_scan(rows: Floats) -> Callable[[Floats], scan.Answer]:
    bins = np.ascontiguousarray(rows.T)
    entropies = bins * np.log(bins + TINY)
    positions = np.arange(len(rows))

    def search(query: Floats) -> scan.Answer:
        filled = np.flatnonzero(query)
        total = np.full(len(rows), 2 * np.log(2) + query[filled] @ np.log(query[filled]), np.float32)
        both, term = np.empty_like(total), np.empty_like(total)
        for column in filled:
            np.add(bins[column], query[column], out=both)
            np.log(both, out=term)
            term *= both
            total -= term
            total += entropies[column]
        return scan.Answer.ranked(positions, total, len(rows), NEIGHBOURS)

    return search


def timed(search: Callable[[Floats], scan.Answer], queries: Floats) -> tuple[list[scan.Answer], float]:
    start = time.perf_counter()
    return [search(query) for query in queries], (time.perf_counter() - start) / len(queries)


def main() -> None:
    threadpool_limits(1)
    rows, queries = histograms()
    jeffrey = distances.get("jeffrey")
    truth, own_seconds = timed(lambda query: scan.nearest(jeffrey, rows, query, NEIGHBOURS), queries)
    by_column, column_seconds = timed(column_scan(rows), queries)
    assert np.allclose([a.distances for a in truth], [a.distances for a in by_column], atol=1e-4)
    start = time.perf_counter()
    table = PivotTable.build(jeffrey, rows)
    build_seconds = time.perf_counter() - start

    lines, fit_seconds, speed_ups = [], [], [0.0]
    for tolerance in TOLERANCES:
        start = time.perf_counter()
        index = MetricIndex(table, rows, table.fit(tolerance).modifier)
        fit_seconds.append(time.perf_counter() - start)
        found, seconds = timed(lambda query, index=index: index.nearest(query, NEIGHBOURS), queries)
        recall = np.mean(list(map(trial.recall, found, truth)))
        share = np.mean([answer.computations for answer in found]) / ROWS
        speed_up = min(own_seconds, column_seconds) / seconds
        lines.append(
            [tolerance, f"{share:.2%}", f"{recall:.3f}", f"{seconds * 1000:.2f}", f"{speed_up:.1f}×"]
        )
        if recall >= 0.95:
            speed_ups.append(speed_up)
    targets = [
        ["Best speed-up at recall ≥ 0.95", "≥ 5×", f"{max(speed_ups):.1f}×"],
        [f"Slowest fit: {len(BASES)} bases, 100,000 triplets", "≤ 10 s", f"{max(fit_seconds):.1f} s"],
        ["Building the pivot table", "", f"{build_seconds:.1f} s"],
        ["Relevue's scan, per query", "", f"{own_seconds * 1000:.1f} ms"],
        ["The column scan, per query", "", f"{column_seconds * 1000:.1f} ms"],
    ]
    harness.publish(
        __file__,
        __doc__,
        harness.table(["", "Target", "Measured"], targets),
        harness.table(["Tolerance", "Distances computed", "Recall", "ms per query", "Speed-up"], lines),
    )


if __name__ == "__main__":
    main()
