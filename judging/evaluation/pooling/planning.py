"""From a strategy's weights to an order of judging."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .classifier import Guesses
from .estimates import FEWEST_DRAWS
from .pool import UNJUDGED, Flags, Integers
from .sample import Progress, Sample
from .strategies.base import Strategy

SHORTEST_ROUND = 6
URGENCY = 1e9


@dataclass(frozen=True)
class Plan:
    order: Integers
    """The unjudged images, first to last."""
    sample: Sample


def plan(
    strategy: Strategy,
    topic: Progress,
    guesses: Guesses | None,
    rng: np.random.Generator,
    handed_out: int = 0,
    urgent: Flags | bool = False,
) -> Plan:
    """`handed_out` says how far into the last order assessors have been served. `urgent` images go first."""
    unjudged = np.flatnonzero(topic.labels == UNJUDGED)
    if not len(unjudged):
        return Plan(unjudged, topic.sample)
    weights = strategy.weigh(topic, guesses) * np.where(urgent, URGENCY, 1)
    if not strategy.random:
        shuffled = rng.permutation(unjudged)
        return Plan(shuffled[np.argsort(-weights[shuffled], kind="stable")], Sample.empty(topic.pool.size))
    sample = topic.sample.replanned(weights / weights[unjudged].sum(), topic.labels, handed_out, rng)
    return Plan(unjudged[np.argsort(sample.rings[unjudged])], sample)


def round_length(judged: int) -> int:
    """Labels in a topic between plans. Rounds grow, because the classifier learns ever less from each."""
    return max(SHORTEST_ROUND, judged // 3)


def draws_missing(topic: Progress) -> int:
    """How many more draws the topic needs before it has an interval."""
    if not len(topic.sample.starts):
        return 0
    missing = FEWEST_DRAWS - topic.sample.draws_from_whole_pool(topic.labels)
    return int(np.clip(missing, 0, np.count_nonzero(topic.labels == UNJUDGED)))


def turns_of(topics: Sequence[Progress], guesses: Sequence[Guesses | None], page: int = 1) -> Integers:
    """The topic of each further label, in pages. Topics that still lack an interval come first.

    With guesses, topics share all labels, those so far included, by what is at stake in them (Neyman's
    allocation). Without, each has the same share of its pool judged.
    """
    dues = []
    for topic, guessed in zip(topics, guesses, strict=True):
        unjudged = topic.labels == UNJUDGED
        step = np.arange(unjudged.sum()) // page * page
        claim = guessed.stakes.sum() * topic.pool.rankings.shape[1] if guessed else topic.pool.size
        due = (np.count_nonzero(~unjudged) + step + page / 2) / max(claim, 1e-12)
        missing = draws_missing(topic)
        due[:missing] = np.arange(-missing, 0)
        dues.append(due)
    numbers = np.repeat(np.arange(len(dues)), [len(due) for due in dues])
    return numbers[np.argsort(np.concatenate(dues), kind="stable")]
