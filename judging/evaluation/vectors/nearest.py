"""Each query's nearest rows, exactly, in tiles. Of rows that are equally near, the earlier comes first."""

import threading
from collections.abc import Callable, Iterable

import numpy as np

TILE = 1024
LAST_ROW = 2**32 - 1
NO_KEY = np.iinfo(np.int64).min


def _keys(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Integers that sort as the scores do, with the row in their lower half."""
    return _flipped((scores + np.float32(0)).view(np.int32)).astype(np.int64) << 32 | (LAST_ROW - rows)


def _flipped(bits: np.ndarray) -> np.ndarray:
    """Negative floats sort backwards as integers. This turns them round, and back again."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


class _Best:
    """The best so far for a tile's worth of queries."""

    def __init__(self, count: int, depth: int) -> None:
        self.keys = np.full((count, depth), NO_KEY)
        self.floor = np.full(count, -np.inf, np.float32)
        self.waiting: list[tuple[np.ndarray, np.ndarray]] = []
        self.counts = np.zeros(count, int)
        self.lock = threading.Lock()

    def offer(self, queries: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> None:
        """Offers wait until there are enough to be worth a sort."""
        offered = queries.astype(np.int16), _keys(scores, rows)
        with self.lock:
            self.waiting.append(offered)
            self.counts += np.bincount(queries, minlength=len(self.keys))
            if self.counts.max() >= self.keys.shape[1]:
                self.merge()

    def merge(self) -> np.ndarray:
        """The keys, ascending."""
        if self.waiting:
            queries, keys = map(np.concatenate, zip(*self.waiting, strict=True))
            width = self.counts.max()
            merged = np.hstack([np.full((len(self.keys), width), NO_KEY), self.keys])
            merged[np.arange(merged.shape[1]) < self.counts[:, None]] = keys[
                np.argsort(queries, kind="stable")
            ]
            merged.sort(axis=1)
            self.keys[:], worst = merged[:, width:], merged[:, width]
            floor = _flipped((worst >> 32).astype(np.int32)).view(np.float32)
            self.floor = np.where(worst == NO_KEY, -np.inf, floor)
            self.waiting, self.counts[:] = [], 0
        return self.keys


def nearest(
    queries: np.ndarray, gallery: np.ndarray, depth: int, each: Callable[..., Iterable[object]] = map
) -> np.ndarray:
    """(queries, depth) gallery rows, best first. `each` maps a function over tiles, perhaps in threads.

    Where the queries are the gallery itself, one tile of products serves both its rows and its columns.
    """
    mirrored = queries is gallery
    best = [_Best(min(TILE, len(queries) - start), depth) for start in range(0, len(queries), TILE)]
    columns = -(-len(gallery) // TILE)

    def visit(tile: tuple[int, int]) -> None:
        down, across = tile
        scores = queries[down * TILE :][:TILE] @ gallery[across * TILE :][:TILE].T
        width, floor = scores.shape[1], best[down].floor
        if depth < width and np.isinf(floor).all():
            floor = np.partition(scores, -depth, axis=1)[:, -depth]
        query, row = np.divmod(above := np.flatnonzero(scores >= floor[:, None]), width)
        best[down].offer(query, row + across * TILE, scores.take(above))
        if mirrored and down != across:
            row, query = np.divmod(above := np.flatnonzero(scores >= best[across].floor), width)
            best[across].offer(query, row + down * TILE, scores.take(above))

    # The diagonal comes first, so that every query has a floor before most of its tiles are made.
    for tiles in (
        [(down, down % columns) for down in range(len(best))],
        [
            (down, across)
            for down in range(len(best))
            for across in range(down if mirrored else 0, columns)
            if across != down % columns
        ],
    ):
        list(each(visit, tiles))
    return np.concatenate([(LAST_ROW - (one.merge()[:, ::-1] & LAST_ROW)).astype(np.int32) for one in best])
