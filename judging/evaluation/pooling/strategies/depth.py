from ..classifier import Guesses
from ..pool import Floats
from ..sample import Progress
from .base import Strategy


def weigh(topic: Progress, _: Guesses | None) -> Floats:
    return topic.pool.highest(1 / topic.pool.ranks)


STRATEGY = Strategy(
    "depth", "Depth order", "Every run's first results, then its second, and so on. Gives only bounds.", weigh
)
