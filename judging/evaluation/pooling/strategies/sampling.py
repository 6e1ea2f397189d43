from .base import Strategy

STRATEGY = Strategy(
    "sampling",
    "Rank-weighted sampling",
    "Draws images at random, more often those that many runs rank high. Gives intervals.",
    lambda topic, _: topic.pool.weight,
    random=True,
)
