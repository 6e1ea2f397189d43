import numpy as np

from .base import Strategy

STRATEGY = Strategy(
    "full",
    "Full depth",
    "The whole pool in random order, for judging to the end. Gives wide intervals on the way.",
    lambda topic, _: np.ones(topic.pool.size),
    random=True,
)
