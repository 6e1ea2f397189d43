"""A measure with the whole pool judged, estimated from the part that is.

The classifier gives a first answer. Its errors on the drawn images, weighted by their chances of being
drawn, measure how far off that answer is, so the interval does not rest on the classifier being right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .batches import batches_of
from .bounds import bounds
from .errors import Evidence, Sampled, differences, weigh
from .pool import UNJUDGED, Flags, Floats, Integers
from .sample import Progress
from .stopping import Gaps, Lead, lead
from .targets import MAP, Target

Z_95 = 1.96
FEWEST_DRAWS = 4
FEWEST_LENDERS = 10
"""So many topics with draws speak for those that have few or none."""
BY_CHANCE = 0.01
"""The most likely that it may be for labels given out of turn to pass for draws in any topic."""
# An estimate is within this many standard errors of its interval's centre.
MOST_OFF = 1.5
MOST_DOUBT = 1000
TOPICS_AT_ONCE = 500

Kind = Literal["exact", "interval", "bounds"]
Places = Sequence[int] | Integers


@dataclass(frozen=True)
class Intervals:
    """A score per run: exact, with a 95% interval, or within bounds where no draws stand for the unjudged."""

    kind: Kind
    estimate: Floats
    low: Floats
    high: Floats
    doubt: Floats
    """(runs, runs) with an interval: the standard error of each pair's difference, over that difference."""


@dataclass(frozen=True)
class _Part:
    """One set of topics, or with a first axis each topic alone."""

    value: Floats
    sampled: Sampled
    slack: Floats
    """(2, runs): the width that sampling does not explain: bounds, or the say of undecided images."""
    limits: Floats

    def ends(self) -> Floats:
        centre, error = self.sampled.of_runs()
        low, high = np.array([centre - Z_95 * error, centre + Z_95 * error]) + self.slack
        return np.clip([np.minimum(low, self.value), np.maximum(high, self.value)], *self.limits)

    def gaps(self) -> Gaps:
        centre, error = self.sampled.of_pairs()
        slack, limits = (
            np.array([differences(*one), differences(*one[::-1])]) for one in (self.slack, self.limits)
        )
        return Gaps(centre + slack, error, limits)

    def doubt(self) -> Floats:
        gaps, place = self.gaps(), np.argsort(np.argsort(-self.value, kind="stable"))
        gap, error = gaps.centre[0], gaps.error
        ratio = np.where(gap > error / MOST_DOUBT, error / np.maximum(gap, 1e-30), MOST_DOUBT)
        doubt = np.where((differences(place) < 0) & (gaps.limits[0] <= 0), ratio.round(4), 0)
        return doubt + doubt.mT


@dataclass(frozen=True)
class _Topics:
    kinds: np.ndarray
    sizes: Floats
    lends: Flags
    borrows: Flags
    values: Floats
    evidence: Evidence
    slack: Floats
    limits: Floats
    """(2, topics, runs)"""

    def shares(self, places: Places | None = None) -> Floats:
        shares = self.sizes * (1 if places is None else np.isin(np.arange(len(self.sizes)), places))
        return shares / shares.sum()

    def part(self, places: Places | None = None) -> _Part:
        shares = self.shares(places)
        sampled = self.evidence.together(shares, self.sizes * self.lends, self.borrows)
        return _Part(shares @ self.values, sampled, shares @ self.slack, shares @ self.limits)

    def over(self, places: Places | None = None) -> Intervals:
        kinds, part = self.kinds[self.shares(places) > 0], self.part(places)
        kind: Kind = "interval" if "interval" in kinds else "bounds" if "bounds" in kinds else "exact"
        low, high = part.ends()
        return Intervals(kind, part.value, low, high, part.doubt() if kind == "interval" else np.empty(0))

    def each(self) -> list[Intervals]:
        found = []
        for start in range(0, len(self.kinds), TOPICS_AT_ONCE):
            at = slice(start, start + TOPICS_AT_ONCE)
            part = _Part(self.values[at], self.evidence.by_topic(at), self.slack[:, at], self.limits[:, at])
            rows = zip(self.kinds[at].tolist(), part.value, *part.ends(), part.doubt(), strict=True)
            found += [
                Intervals(kind, value, low, high, doubt if kind == "interval" else np.empty(0))
                for kind, value, low, high, doubt in rows
            ]
        return found


@dataclass(frozen=True)
class Estimates:
    topics: list[Intervals]
    queries: list[Floats]
    """For each topic, (runs, queries) scores, whose means are the topic's estimates."""
    mean: Intervals
    lead: Lead | None
    _whole: _Topics | None = field(default=None, repr=False)

    def over(self, places: Places) -> Intervals:
        """For the queries of some of the topics, such as those with a tag."""
        assert self._whole
        return self._whole.over(places)

    def difference(self, run: int | Integers, other: int | Integers, places: Places | None = None) -> Floats:
        """(3, ...): `run` minus `other`, and the ends of its 95% interval or its bounds."""
        assert self._whole
        part = self._whole.part(places)
        gaps, value = part.gaps(), part.value[run] - part.value[other]
        low, high = gaps.within(Z_95 * gaps.error)[:, run, other]
        return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def estimate(topics: Sequence[Progress], bounds_only: bool = False, target: Target = MAP) -> Estimates:
    """For topics with the same runs. The mean is over all their queries."""
    batches, runs = batches_of(topics, target), len(topics[0].pool.rankings)
    queries: list[Floats] = [np.empty(0)] * len(topics)
    limits = np.zeros((2, len(topics), runs))
    for batch in batches:
        limits[:, batch.places] = bounds(batch)
        for at, scores in zip(batch.places.tolist(), batch.known_scores(), strict=True):
            queries[at] = scores
    judged = np.array([np.count_nonzero(topic.labels != UNJUDGED) for topic in topics])
    unjudged = np.array([topic.pool.size for topic in topics]) - judged
    draws, borrows, lends = (
        np.zeros((3, len(topics)), bool) if bounds_only else _roles(topics, judged, unjudged)
    )
    sampled = draws | borrows
    unknown = (unjudged > 0) | np.array(
        [topic.undecided is not False and np.any(topic.undecided) for topic in topics]
    )
    kinds = np.where(sampled, "interval", np.where(unknown, "bounds", "exact"))

    evidence = (
        weigh(batches, draws, borrows, lends, queries) if sampled.any() else Evidence.none(len(topics), runs)
    )
    sizes = np.array([scores.shape[1] for scores in queries])
    every, starts = np.hstack(queries), sizes.cumsum() - sizes
    answers = np.add.reduceat(every, starts, axis=1).T / sizes[:, None]
    slack = np.where(sampled[:, None], evidence.undecided.swapaxes(0, 1), limits)
    whole = _Topics(kinds, sizes, lends, borrows, answers.copy(), evidence, slack, limits)
    whole.values[:] = np.clip(_corrected(whole, sampled), *limits)

    # Each run's queries move towards 0 or towards 1, all by the same share of the way.
    end = (whole.values > answers).astype(float)
    share = np.divide(whole.values - answers, end - answers, out=np.zeros_like(end), where=end != answers)
    every += share.repeat(sizes, axis=0).T * (end.repeat(sizes, axis=0).T - every)
    mean, counts = whole.over(), (int(judged.sum()), int(unjudged.sum())) if sampled.any() else None
    leading = lead(int(mean.estimate.argmax()), whole.part().gaps(), counts)
    return Estimates(whole.each(), np.split(every, starts[1:], axis=1), mean, leading, whole)


def _roles(topics: Sequence[Progress], judged: Integers, unjudged: Integers) -> Flags:
    """Which topics have draws of their own, which borrow from others', and which lend."""
    count, shares = np.zeros(len(topics), int), np.zeros(len(topics))
    for at in np.flatnonzero(judged).tolist():
        sample, labels = topics[at].sample, topics[at].labels
        count[at] = sample.draws_from_whole_pool(labels) if unjudged[at] else sample.drawn(labels).sum()
        shares[at] = sample.stray_share(labels)
    # Of pages with only their relevant tiles marked, some begin with marks by chance. They are no sample.
    begun = (judged > 0) & (unjudged > 0)
    by_chance = np.maximum(shares, shares.sum() / max(begun.sum(), 1)) ** count * len(topics) > BY_CHANCE
    strays = np.where(count < FEWEST_DRAWS, shares > 0, begun & by_chance)
    lends = (count > 0) & ~strays
    # Nor are the topics that such marks happened to fill.
    selected = strays.sum() > min(lends.sum(), (lends & (unjudged > 0)).sum() + FEWEST_LENDERS)
    if selected or lends.sum() < FEWEST_LENDERS:
        return np.array([lends & (count >= FEWEST_DRAWS) & (unjudged > 0), lends & False, lends & False])
    return np.array([lends & (unjudged > 0), ~lends & (unjudged > 0) & (judged < FEWEST_DRAWS), lends])


def _corrected(whole: _Topics, sampled: Flags) -> Floats:
    """(topics, runs). The study's correction is shared among its topics by their doubt."""
    shares, total = whole.shares(), whole.part().sampled
    doubt = (whole.evidence.simulated.std(axis=-1).mean(axis=-1) + 1e-9) * sampled
    # Only the level is corrected, by one factor for all runs, so that noise does not reorder them.
    level = total.correction.mean() / max((shares * doubt) @ whole.values.mean(axis=1), 1e-30)
    values = whole.values * (1 + total.trust() * level * doubt[:, None])
    # A run that the sample shows to be misjudged is pulled back.
    centre, error = total.of_runs()
    off = (shares * sampled) @ values - centre
    excess = off - np.clip(off, -MOST_OFF * error, MOST_OFF * error)
    return values - np.outer(doubt / max(shares @ doubt, 1e-30), excess)
