"""Limits that a measure keeps however the unjudged images turn out."""

import numpy as np

from .batches import Batch
from .pool import Flags, Floats


def bounds(batch: Batch) -> Floats:
    """(2, topics, runs)"""
    unknown, target = batch.unjudged | batch.undecided, batch.target
    worst = np.where(unknown, 0, batch.classes)[..., None]
    if target.ideal == "count":
        return _over_counts(batch, worst.astype(float), unknown)
    ends = np.concatenate([worst, np.where(unknown[..., None], len(target.steps), worst)], axis=-1)
    scores = batch.sums(target.values[ends]) / batch.ideals(ends)[..., ::-1]
    return np.moveaxis(np.minimum(scores, 1).mean(axis=2), -1, 0)


def _over_counts(batch: Batch, known: Floats, unknown: Flags) -> Floats:
    """If m unknown images are relevant, the numerator gains at least the m smallest gains counted alone,
    and at most the m largest counted with every unknown image above them relevant.
    """
    number = unknown.sum(axis=1)[:, None, None]
    found = np.minimum(np.arange(number.max() + 1), number)
    spared = 0 if batch.own is None else batch.own @ unknown[..., None]
    largest = batch.counts(known, 0) + found
    sums, known = batch.sums(known)[..., 0], known[..., 0]

    def scores(gains: Floats, counts: Floats, gain_counts: Floats) -> Floats:
        gains = np.sort(np.where(unknown[:, None], gains, np.inf))[..., : number.max()]
        gained = np.cumsum(np.pad(np.where(np.isinf(gains), 0, np.abs(gains)), ((0, 0), (0, 0), (1, 0))), -1)
        ideals, gain_ideals = (np.maximum(batch.target.best(one), 1) for one in (counts, gain_counts))
        return sums @ (1 / ideals) / counts.shape[1] + gained / gain_ideals[:, None]

    smallest = largest - np.minimum(found, spared)
    low = scores(batch.gains(known, known), largest, largest.max(axis=1))
    high = scores(-batch.gains(known + unknown, known), smallest, smallest.min(axis=1))
    return np.array([low.min(axis=-1), np.minimum(high.max(axis=-1), 1)])
