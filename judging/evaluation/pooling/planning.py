"""From a strategy's weights to an order of judging."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .classifier import Guesses
from .estimates import FEWEST_DRAWS, FEWEST_LENDERS
from .pool import UNJUDGED, Flags, Integers
from .sample import Progress, Sample
from .strategies.base import Strategy

SHORTEST_ROUND = 6
SHORTEST_STEP = 30
URGENCY = 1e9
TOPICS_BEGUN_AT_ONCE = 64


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


def step_length(judged: int, topics: int) -> int:
    """Labels in a whole study between plans. The first steps are short, to learn what all topics share."""
    return max(SHORTEST_STEP, topics, min(judged, topics * round_length(judged // topics)))


def draws_missing(topic: Progress) -> int:
    """How many more draws the topic needs before it has an interval of its own."""
    return _missing(topic, FEWEST_DRAWS) if len(topic.sample.starts) else 0


def _missing(topic: Progress, wanted: int) -> int:
    missing = wanted - topic.sample.draws_from_whole_pool(topic.labels)
    return max(min(missing, int(np.count_nonzero(topic.labels == UNJUDGED))), 0)


def turns_of(
    topics: Sequence[Progress], guesses: Sequence[Guesses | None], page: int = 1, shuffled: bool = True
) -> Integers:
    """The topic of each further label, in pages. Unless `shuffled`, topics are begun in the order given.

    Where images are drawn at random, first draws come first, in some topics at a time, so that those begun
    are a fair sample of all. Then, with guesses, topics share all labels, those so far included, by what is
    at stake in them (Neyman's allocation). Without, each has the same share of its pool judged.
    """
    count, random = len(topics), any(len(topic.sample.starts) for topic in topics)
    places = np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)
    # One draw gives an interval where topics lend. Among very many, it takes more to learn how they differ.
    first_draws = 1 if 2 * FEWEST_LENDERS <= count <= TOPICS_BEGUN_AT_ONCE else FEWEST_DRAWS
    dues = []
    for place, topic, guessed in zip(places.tolist(), topics, guesses, strict=True):
        unjudged = np.count_nonzero(topic.labels == UNJUDGED)
        step = np.arange(unjudged) // page * page
        claim = guessed.stakes.sum() * topic.pool.rankings.shape[1] if guessed else topic.pool.size
        due = (topic.pool.size - unjudged + step + page / 2) / max(claim, 1e-12)
        missing = _missing(topic, first_draws) if random or guessed else 0
        wave = place // TOPICS_BEGUN_AT_ONCE - count
        due[:missing] = FEWEST_DRAWS * wave + step[:missing] - missing + place / count
        dues.append(due)
    numbers = np.repeat(np.arange(count), [len(due) for due in dues])
    return numbers[np.argsort(np.concatenate(dues), kind="stable")]
