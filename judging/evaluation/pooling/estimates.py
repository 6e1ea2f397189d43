"""MAP with the whole pool judged, estimated from the part that is.

The classifier gives a first answer. Its errors on the drawn images, weighted by their chances of being
drawn, measure how far off that answer is, so the interval does not rest on the classifier being right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .classifier import Guesses, guess
from .pool import UNJUDGED, Floats
from .sample import Progress
from .stopping import Lead, lead

Z_95 = 1.96
SIMULATIONS = 200
FEWEST_DRAWS = 4
# The estimate goes this far from the classifier's answer to the corrected one, which is noisier.
TRUST_IN_CORRECTION = 0.5
# However wrong the classifier is, an interval's centre is within this many standard errors of that.
MOST_WITHHELD = 0.5
# And an estimate is within this many of its interval's centre.
MOST_OFF = 1.5
MOST_DOUBT = 1000

Kind = Literal["exact", "interval", "bounds"]


@dataclass(frozen=True)
class Intervals:
    """MAP per run: exact, with a 95% interval, or within bounds where no draws stand for the unjudged."""

    kind: Kind
    estimate: Floats
    low: Floats
    high: Floats
    doubt: Floats
    """(runs, runs) with an interval: the standard error of each pair's difference, over that difference."""


@dataclass(frozen=True)
class Estimates:
    topics: list[Intervals]
    queries: list[Floats]
    """For each topic, (runs, queries) AP, whose means are the topic's estimates."""
    mean: Intervals
    lead: Lead | None


@dataclass(frozen=True)
class _Sampled:
    simulated: Floats
    """(simulations, runs) MAP under labels drawn from the classifier."""
    correction: Floats
    covariance: Floats
    """(2, runs, runs) of the corrected answer: from the errors seen, and from those to be expected."""

    def plus(self, other: "_Sampled", share: float) -> "_Sampled":
        return _Sampled(
            self.simulated + share * other.simulated,
            self.correction + share * other.correction,
            self.covariance + share**2 * other.covariance,
        )

    def along(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """The corrected value and standard error of each row's combination of the runs."""
        simulated = self.simulated @ contrasts.T
        variance = ((contrasts @ self.covariance) * contrasts).sum(axis=-1).max(axis=0)
        # A small sample may miss the rare large errors, so the classifier's own doubt is a floor.
        error = np.sqrt(np.maximum(variance, simulated.var(axis=0)))
        correction = contrasts @ self.correction
        withheld = np.clip(
            (1 - TRUST_IN_CORRECTION) * correction, -MOST_WITHHELD * error, MOST_WITHHELD * error
        )
        return simulated.mean(axis=0) + correction - withheld, error


def estimate(topics: Sequence[Progress], bounds_only: bool = False) -> Estimates:
    """For topics with the same runs. The mean is over all their queries."""
    kinds = [_kind(topic, bounds_only) for topic in topics]
    shares = np.array([topic.pool.rankings.shape[1] for topic in topics], float)
    shares /= shares.sum()
    queries = [topic.pool.query_scores(topic.labels == 1) for topic in topics]
    values = np.array([scores.mean(axis=1) for scores in queries])
    runs = np.eye(values.shape[1])
    limits = np.array([topic.bounds() for topic in topics])
    # The width that sampling does not explain: a topic's bounds, or the say of its undecided images.
    slack = limits.copy()
    total = _Sampled(np.zeros((1, len(runs))), np.zeros(len(runs)), np.zeros((2, *runs.shape)))
    sampled = [total] * len(topics)
    doubt = np.zeros(len(topics))
    for number, guessed in enumerate(guess(topics) if "interval" in kinds else []):
        topic = topics[number]
        if guessed and (topic.labels == UNJUDGED).any():
            part, queries[number] = _weigh(topic, guessed, number)
            values[number] = part.simulated.mean(axis=0)
            if kinds[number] == "interval":
                total, doubt[number] = (
                    total.plus(part, shares[number]),
                    part.simulated.std(axis=0).mean() + 1e-9,
                )
                say = guessed.influence * topic.undecided
                slack[number] = np.minimum(say, 0).sum(axis=1), np.maximum(say, 0).sum(axis=1)
                sampled[number] = part
    # Only the level is corrected, by one factor for all runs, so that noise does not reorder them.
    level = total.correction.mean() / max((shares * doubt) @ values.mean(axis=1), 1e-30)
    values *= 1 + TRUST_IN_CORRECTION * level * doubt[:, None]
    # A run that the sample shows to be misjudged is pulled back.
    centre, error = total.along(runs)
    off = (shares * (doubt > 0)) @ values - centre
    excess = off - np.clip(off, -MOST_OFF * error, MOST_OFF * error)
    values -= np.outer(doubt / max(shares @ doubt, 1e-30), excess)

    per_topic = [_within(*row) for row in zip(kinds, values, sampled, slack, limits, strict=True)]
    queries = [_with_means(scores, one.estimate) for scores, one in zip(queries, per_topic, strict=True)]
    slack, limits = np.tensordot(shares, slack, 1), np.tensordot(shares, limits, 1)
    kind: Kind = "interval" if "interval" in kinds else "bounds" if "bounds" in kinds else "exact"
    mean = _within(kind, shares @ [one.estimate for one in per_topic], total, slack, limits)
    leader = int(mean.estimate.argmax())
    gap, error = total.along(runs[leader] - runs)
    return Estimates(per_topic, queries, mean, lead(leader, gap, error, slack, limits))


def _kind(topic: Progress, bounds_only: bool) -> Kind:
    if (topic.labels != UNJUDGED).all():
        return "bounds" if np.any(topic.undecided) else "exact"
    sampled = not bounds_only and topic.sample.draws_from_whole_pool(topic.labels) >= FEWEST_DRAWS
    return "interval" if sampled else "bounds"


def _weigh(topic: Progress, guessed: Guesses, seed: int) -> tuple[_Sampled, Floats]:
    """Also gives the classifier's answer for each run and query."""
    # Fixed seeds: the same labels always show the same figures. Mirrored noise halves the simulation's error.
    half, own = SIMULATIONS // 2, np.random.default_rng([1, seed])
    noise = (
        np.random.default_rng(0).standard_normal((half, guessed.shared_spread.shape[1]))
        @ guessed.shared_spread.T
    )
    noise += own.standard_normal((half, guessed.own_spread.shape[1])) @ guessed.own_spread.T
    noise += own.standard_normal(noise.shape)
    relevant = np.where(
        topic.labels == UNJUDGED, guessed.latent + np.vstack([noise, -noise]) > 0, topic.labels == 1
    )
    weights = topic.sample.weights(topic.labels)
    errors = guessed.influence * (topic.labels - guessed.chance)
    # Σ w(1 + w)e² over the draws estimates the variance; the weights out of turn lie in [-1, 0] and add none.
    variances = np.maximum(weights * (1 + weights), 0)
    doubts = guessed.chance * (1 - guessed.chance) * topic.sample.odds_against(topic.labels)
    covariances = (errors * variances) @ errors.T, (guessed.influence * doubts) @ guessed.influence.T
    simulated = topic.pool.query_scores(relevant)
    return _Sampled(simulated.mean(axis=-1), errors @ weights, np.array(covariances)), simulated.mean(axis=0)


def _within(kind: Kind, value: Floats, part: _Sampled, slack: Floats, limits: Floats) -> Intervals:
    value = np.clip(value, *limits)
    centre, error = part.along(np.eye(len(value)))
    low, high = np.array([centre - Z_95 * error, centre + Z_95 * error]) + slack
    low, high = np.clip([np.minimum(low, value), np.maximum(high, value)], *limits)
    doubt = _doubt(value, part, slack, limits) if kind == "interval" else np.empty(0)
    return Intervals(kind, value, low, high, doubt)


def _doubt(value: Floats, part: _Sampled, slack: Floats, limits: Floats) -> Floats:
    runs, order = np.eye(len(value)), np.argsort(-value, kind="stable")
    ahead, behind = order[np.array(np.triu_indices(len(value), 1))]
    gap, error = part.along(runs[ahead] - runs[behind])
    gap += slack[0, ahead] - slack[1, behind]
    ratio = np.where(gap > error / MOST_DOUBT, error / np.maximum(gap, 1e-30), MOST_DOUBT)
    doubt = np.zeros_like(runs)
    doubt[ahead, behind] = np.where(limits[0, ahead] > limits[1, behind], 0, ratio.round(4))
    return doubt + doubt.T


def _with_means(queries: Floats, means: Floats) -> Floats:
    """Moves each run's values towards 0 or towards 1, all by the same share of the way."""
    queries = queries.astype(float)
    now = queries.mean(axis=1)
    end = (means > now).astype(float)
    share = np.divide(means - now, end - now, out=np.zeros(len(now)), where=end != now)
    return queries + share[:, None] * (end[:, None] - queries)
