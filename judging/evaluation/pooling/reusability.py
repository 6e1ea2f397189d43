"""How a run would have scored had it come too late to add its results to the pool."""

from dataclasses import replace

import numpy as np

from .pool import Floats, Integers, Pool


def left_out(pool: Pool, labels: Integers) -> tuple[Floats, Integers]:
    """Per run: MAP without the labels of the images that it alone pooled, and the relevant ones' count."""
    pooled = pool.exposure > 0
    lost = pooled & (pooled.sum(axis=0) == 1) & (labels == 1)
    alone = (replace(pool, rankings=run[None]) for run in pool.rankings)
    scores = [run.scores((labels == 1) & ~own)[0] for run, own in zip(alone, lost, strict=True)]
    return np.array(scores), lost.sum(axis=1)
