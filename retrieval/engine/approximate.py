"""Shortlists from a FAISS inverted file of 8-bit vectors, for corpora too large to scan at each query.

A weighted sum of inner products is one inner product of the descriptors' vectors laid end to end, so one
index serves a fused method. What it finds is scored again exactly: only omissions are approximate.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retrieval.engine import storage
from retrieval.engine.search import Query, Ranking, Search
from retrieval.engine.spaces import Dense, Rows

MIN_RECALL = 0.99
_TUNED_RECALL = 0.996
"""Above MIN_RECALL, since other queries than the sampled ones have to reach that."""
_TUNING_QUERIES = {40: 512, 200: 128, 1100: 64}
"""By depth. Misses come from a few unlucky queries, which a small sample would not hold."""
_RETUNE_GROWTH = 1.02
_BLOCK = 32_768


@dataclass(frozen=True)
class Setting:
    depth: int
    probes: int
    recall: float


@dataclass(frozen=True)
class FaissShortlist:
    index: Any
    weights: Mapping[str, float]
    settings: Sequence[Setting]
    tuned_on: int = 0
    """The size of the corpus when the settings were measured."""

    def setting(self, search: Search, top: int) -> Setting | None:
        """None where recall has not been measured: other weights, a deeper list or a narrow filter."""
        narrow = search.allowed is not None and np.count_nonzero(search.allowed) < 0.9 * len(search.corpus)
        if narrow or search.weights != self.weights:
            return None
        return next((setting for setting in self.settings if top <= setting.depth), None)

    def __call__(self, search: Search, queries: Sequence[Query], top: int) -> list[Rows] | None:
        import faiss

        setting = self.setting(search, top)
        if setting is None or not queries:
            return None
        parameters = faiss.SearchParametersIVF(nprobe=setting.probes)
        if search.allowed is not None:
            bits = np.packbits(search.allowed, bitorder="little")
            parameters.sel = selector = faiss.IDSelectorBitmap(bits)  # noqa: F841 (FAISS only borrows it)
        means = {
            key: np.array([query.vectors[key].mean(axis=0) for query in queries]) for key in self.weights
        }
        _, found = self.index.search(_joined(means, self.weights), top + top // 2 + 32, params=parameters)
        too_few = (found[:, min(top, self.index.ntotal) - 1] < 0).any()
        return None if too_few else [np.sort(rows[rows >= 0]) for rows in found]

    def save(self, folder: Path) -> None:
        import faiss

        with storage.new_folder(folder) as scratch:
            faiss.write_index(self.index, str(scratch / "index.faiss"))
            settings = [vars(setting) for setting in self.settings]
            facts = {"weights": dict(self.weights), "settings": settings, "tuned_on": self.tuned_on}
            (scratch / "settings.json").write_text(json.dumps(facts))


def load(folder: Path) -> FaissShortlist:
    import faiss

    facts = json.loads((folder / "settings.json").read_text())
    index = faiss.read_index(str(folder / "index.faiss"), faiss.IO_FLAG_MMAP_IFC)
    settings = [Setting(**setting) for setting in facts.pop("settings")]
    return FaissShortlist(index, settings=settings, **facts)


def suits(search: Search) -> bool:
    """Sparse and binary layouts have quick scans of their own."""
    return all(type(search.corpus.spaces[key]) is Dense for key in search.weights)


def build(search: Search, earlier: Path | None = None) -> FaissShortlist:
    """`earlier` is a saved index of this corpus's first rows, to be extended."""
    import faiss

    search = replace(search, allowed=None, shortlist=None)
    index = faiss.read_index(str(earlier / "index.faiss")) if earlier else _trained(search)
    for start in range(index.ntotal, len(search.corpus), _BLOCK):
        index.add(joined_vectors(search, slice(start, start + _BLOCK)))
    if earlier and index.ntotal < _RETUNE_GROWTH * (before := load(earlier)).tuned_on:
        return replace(before, index=index)
    return FaissShortlist(index, dict(search.weights), _tuned(search, index), index.ntotal)


def recall(found: Sequence[Ranking], exact: Sequence[Ranking]) -> float:
    hits = sum(np.isin(truth.rows, mine.rows).sum() for mine, truth in zip(found, exact, strict=True))
    wanted = sum(len(truth.rows) for truth in exact)
    return float(hits / wanted) if wanted else 1.0


def _trained(search: Search) -> Any:
    import faiss

    lists = max(1, int(2 * np.sqrt(len(search.corpus))))
    sample = joined_vectors(search, _sample(search, 64 * lists))
    index = faiss.index_factory(sample.shape[1], f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(_centres(sample, lists))
    index.train(sample)
    return index


def _centres(sample: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """K-means from random starts leaves small clusters without a centre, and their members strewn over all
    the lists. So a quarter of the centres are placed later, among the vectors that are served worst."""
    import faiss

    def k_means(points: NDArray, size: int, rounds: int, start: NDArray | None = None) -> Any:
        model = faiss.Kmeans(points.shape[1], size, niter=rounds, spherical=True, min_points_per_centroid=1)
        model.train(points, init_centroids=start)
        return model

    later = count // 4
    first = k_means(sample, count - later, 6)
    if not later:
        return first.centroids
    worst = np.argsort(first.assign(sample)[0])[: max(len(sample) // 8, later)]
    start = np.vstack([first.centroids, k_means(sample[worst], later, 10).centroids])
    return k_means(sample, count, 2, start).centroids


def _tuned(search: Search, index: Any) -> list[Setting]:
    """The fewest lists to visit for each depth. Visiting all still reads a quarter of a scan's bytes."""
    # Fewer lists than this would save no time worth having, and leave no margin.
    settings, probes = [], index.nlist // 100 + 1
    for depth, count in _TUNING_QUERIES.items():
        queries = [search.corpus.query([row]) for row in _sample(search, count)]
        # The first result is the query itself, which is always found and would flatter the figure.
        truth = [Ranking(rows[1:], scores[1:]) for rows, scores in search.rank(queries, depth)]
        while True:
            trial = FaissShortlist(index, search.weights, [Setting(depth, probes, 0)])
            found = trial(search, queries, depth) or [np.empty(0, np.int64)] * len(queries)
            measured = recall([Ranking(rows, np.empty(0)) for rows in found], truth)
            if measured >= _TUNED_RECALL:
                settings.append(Setting(depth, probes, round(measured, 4)))
                break
            if probes == index.nlist:
                return settings
            probes = min(index.nlist, probes + max(1, probes // 2))
    return settings


def _sample(search: Search, count: int) -> Rows:
    size = len(search.corpus)
    return np.sort(np.random.default_rng(count).choice(size, min(count, size), replace=False))


def joined_vectors(search: Search, rows: Rows | slice) -> NDArray[np.float32]:
    return _joined({key: search.corpus.spaces[key].take(rows) for key in search.weights}, search.weights)


def _joined(vectors: Mapping[str, NDArray[Any]], weights: Mapping[str, float]) -> NDArray[np.float32]:
    return np.hstack([vectors[key] * weight**0.5 for key, weight in weights.items()], dtype=np.float32)
