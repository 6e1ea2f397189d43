"""How detections lie on the truth whatever their class, which shows when files have been misread."""

from collections import Counter

import numpy as np

from judging.evaluation.regions import library
from judging.evaluation.regions.data import Ints, Regions

OVERLAP = 0.5
SAMPLE = 1000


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
    tally = Counter((said, real) for said, real in pairs.tolist())
    # One detection says little about its class, unless most of them are astray.
    least = 1 if agreeing(pairs) < len(pairs) / 2 else 2
    places: dict[int, int] = {}
    for said, real in sorted(tally, key=lambda pair: -tally[pair] * (2.5 if pair[0] == pair[1] else 1)):
        if (
            said not in places
            and real not in places.values()
            and (said == real or tally[said, real] >= least)
        ):
            places[said] = real
    moves = {said: real for said, real in places.items() if said != real}
    return moves if sum(tally[move] for move in moves.items()) >= max(2, len(pairs) / 20) else {}


def reordered(moves: dict[int, int], pairs: Ints, count: int) -> list[int]:
    """For each of `count` classes, the one that it should be: all moved on alike, or else exchanged."""
    for step in (1, -1):
        if np.mean(pairs[:, 1] - pairs[:, 0] == step) > 0.75:
            return [(position + step) % count for position in range(count)]
    left = iter(sorted(moves.keys() - set(moves.values())))
    ousted = set(moves.values()) - moves.keys()
    return [moves[at] if at in moves else next(left) if at in ousted else at for at in range(count)]
