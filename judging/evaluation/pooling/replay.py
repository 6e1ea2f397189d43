"""Judging played through against complete labels, to see what a strategy would have said on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .classifier import guess
from .estimates import Estimates, estimate
from .planning import plan, round_length, turns_of
from .pool import UNJUDGED, Flags, Floats, Pool
from .sample import Progress, Sample
from .strategies.base import Strategy


@dataclass(frozen=True)
class Look:
    judged: int
    estimates: Estimates


def full_scores(pools: Sequence[Pool], truth: Sequence[Flags]) -> tuple[Floats, Floats]:
    """MAP with every pool judged: (topics, runs), and (runs,) over all queries."""
    scores = np.array([pool.scores(relevant) for pool, relevant in zip(pools, truth, strict=True)])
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
    truth: Sequence[Flags],
    shares: Sequence[float],
    seed: int = 0,
    page: int = 1,
) -> Iterator[Look]:
    """The estimates at each of the rising `shares` of all pools. `page` images are served at a time."""
    rng = np.random.default_rng(seed)
    topics = [
        Progress(pool, np.full(pool.size, UNJUDGED, np.int8), Sample.empty(pool.size)) for pool in pools
    ]
    size, judged = sum(pool.size for pool in pools), 0
    turns = np.zeros(0, int)
    orders: list[Iterator[int]] = []
    for share in shares:
        while (wanted := round(share * size) - judged) > 0:
            if not len(turns):
                guesses = guess(topics) if strategy.guided else [None] * len(topics)
                plans = [plan(strategy, *pair, rng) for pair in zip(topics, guesses, strict=True)]
                topics = [replace(topic, sample=new.sample) for topic, new in zip(topics, plans, strict=True)]
                orders = [iter(new.order.tolist()) for new in plans]
                turns = turns_of(topics, guesses, page)
                if strategy.adaptive:
                    turns = turns[: len(topics) * max(round_length(judged // len(topics)), page)]
            for number in turns[:wanted]:
                image = next(orders[number])
                topics[number].labels[image] = truth[number][image]
                judged += 1
            turns = turns[wanted:]
        yield Look(judged, estimate(topics))
