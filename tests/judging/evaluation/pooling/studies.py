"""Made-up pools whose labels are known."""

import numpy as np

from judging.evaluation.pooling.pool import UNJUDGED, Pool
from judging.evaluation.pooling.sample import Progress, Sample


def made_up(seed, skills=(1.5, 1.2, 0.6), queries=2, depth=15, images=120, top_grade=1):
    """A pool and its truth. Each run sees relevance through noise, as clearly as its skill allows."""
    rng = np.random.default_rng(seed)
    relevant = rng.random(images) < 0.15
    scores = np.multiply.outer(skills, relevant)[:, None] + rng.normal(size=(len(skills), queries, images))
    pool, ids = Pool.of(np.argsort(-scores)[..., :depth])
    return pool, relevant[ids] if top_grade == 1 else relevant[ids] * rng.integers(1, top_grade + 1, len(ids))


def made_up_study(seed, topics=6, **options):
    return tuple(zip(*(made_up([seed, topic], **options) for topic in range(topics)), strict=True))


def unjudged(pool):
    return Progress(pool, np.full(pool.size, UNJUDGED, np.int8), Sample.empty(pool.size))
