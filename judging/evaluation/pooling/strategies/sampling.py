from .base import Strategy

STRATEGY = Strategy(
    "sampling",
    "Rank-weighted sampling",
    "Draws pictures at random, more often those that many runs rank high. Gives intervals.",
    lambda topic, _: topic.pool.weight,
    random=True,
)
