"""Judging played through against complete labels, to see what a strategy would have said on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .batches import batches_of
from .classifier import guess
from .estimates import Estimates, estimate
from .planning import plan, step_length, turns_of
from .pool import UNJUDGED, Flags, Floats, Integers, Pool
from .sample import Progress, Sample
from .strategies.base import Strategy
from .targets import MAP, Target

Truth = Sequence[Integers | Flags]
"""Each pool's grades."""


@dataclass(frozen=True)
class Look:
    judged: int
    estimates: Estimates


def full_scores(pools: Sequence[Pool], truth: Truth, target: Target = MAP) -> tuple[Floats, Floats]:
    """With every pool judged: (topics, runs), and (runs,) over all queries."""
    blank = Sample.empty(0)
    topics = [Progress(pool, grades.astype(int), blank) for pool, grades in zip(pools, truth, strict=True)]
    scores = np.zeros((len(pools), len(pools[0].rankings)))
    for batch in batches_of(topics, target):
        scores[batch.places] = batch.known_scores().mean(axis=2)
    return scores, np.average(scores, axis=0, weights=[pool.rankings.shape[1] for pool in pools])


def kendall_tau(first: Floats, second: Floats) -> float:
    """Tau-b between two lists of scores. Where one ties all runs it is 0, or 1 if both do."""
    one, other = (np.sign(np.subtract.outer(scores, scores).round(12)) for scores in (first, second))
    if not (one.any() and other.any()):
        return float(one.any() == other.any())
    return float((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum()))


def replay(
    strategy: Strategy,
    pools: Sequence[Pool],
    truth: Truth,
    shares: Sequence[float],
    seed: int = 0,
    page: int = 1,
    target: Target = MAP,
) -> Iterator[Look]:
    """The estimates at each of the rising `shares` of all pools. `page` images are served at a time."""
    rng = np.random.default_rng(seed)
    topics = [
        Progress(pool, np.full(pool.size, UNJUDGED, np.int16), Sample.empty(pool.size)) for pool in pools
    ]
    size, judged = sum(pool.size for pool in pools), 0
    turns = np.zeros(0, int)
    orders: list[Iterator[int]] = []
    for share in shares:
        while (wanted := round(share * size) - judged) > 0:
            if not len(turns):
                guesses = guess(topics, target) if strategy.guided else [None] * len(topics)
                plans = [plan(strategy, *pair, rng) for pair in zip(topics, guesses, strict=True)]
                topics = [replace(topic, sample=new.sample) for topic, new in zip(topics, plans, strict=True)]
                orders = [iter(new.order.tolist()) for new in plans]
                turns = turns_of(topics, guesses, page)
                if strategy.adaptive:
                    turns = turns[: max(step_length(judged, len(topics)), len(topics) * page)]
            for number in turns[:wanted]:
                image = next(orders[number])
                topics[number].labels[image] = truth[number][image]
                judged += 1
            turns = turns[wanted:]
        yield Look(judged, estimate(topics, target=target))
