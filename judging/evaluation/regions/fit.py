"""How detections lie on the truth whatever their class, which shows when files have been misread."""

import numpy as np

from judging.evaluation.regions import library
from judging.evaluation.regions.data import Ints, Regions

OVERLAP = 0.5
SAMPLE = 2000


def overlaps(truth: Regions, found: Regions, sample: int | None = SAMPLE) -> Ints:
    """For each object under one of the `sample` most confident detections: (that one's class, its own)."""
    rows = np.arange(len(found))
    if sample and len(found) > sample:
        rows = np.argpartition(-found.score, sample)[:sample]
    rows = rows[np.lexsort((-found.score[rows], found.image[rows]))]
    objects = np.argsort(truth.image, kind="stable")
    images, starts = np.unique(found.image[rows], return_index=True)
    spans = np.searchsorted(truth.image[objects], [images, images + 1]).T.tolist()
    pairs = [np.empty((0, 2), np.int64)]
    for own, (start, end) in zip(np.split(rows, starts[1:]), spans, strict=False):
        if start < end:
            known = objects[start:end]
            close = library.iou(found.box[own], truth.box[known], np.zeros(len(known), bool)) >= OVERLAP
            agreeing = close & (found.category[own, None] == truth.category[known])
            # Objects of two classes may share a place, and a detector may name both.
            first = np.where(agreeing.any(axis=0), agreeing.argmax(axis=0), close.argmax(axis=0))
            pairs.append(np.c_[found.category[own[first]], truth.category[known]][close.any(axis=0)])
    return np.concatenate(pairs)


def agreeing(pairs: Ints) -> int:
    return int(np.sum(pairs[:, 0] == pairs[:, 1]))


def strays(pairs: Ints) -> dict[int, int]:
    """The classes that mostly lie on another, if they are too many for a detector's own mistakes."""
    distinct, counts = np.unique(pairs, axis=0, return_counts=True)
    tally = dict(zip(map(tuple, distinct.tolist()), counts.tolist(), strict=True))
    moves: dict[int, int] = {}
    for (said, real), count in sorted(tally.items(), key=lambda item: -item[1]):
        if count > 2 * tally.get((said, said), 0) and said not in moves and real not in moves.values():
            moves[said] = real
    return moves if sum(tally[move] for move in moves.items()) >= max(2, len(pairs) / 20) else {}


def reordered(moves: dict[int, int], count: int) -> list[int]:
    """For each of `count` classes, the one that it should be: all moved on alike, or else exchanged."""
    steps = {real - said for said, real in moves.items()}
    if steps in ({1}, {-1}):
        return [(position + min(steps)) % count for position in range(count)]
    left = iter(sorted(moves.keys() - set(moves.values())))
    ousted = set(moves.values()) - moves.keys()
    return [moves[at] if at in moves else next(left) if at in ousted else at for at in range(count)]
