"""Comparing runs on one measure: means with intervals, and tests whose unit respects shared labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from judging.evaluation import significance
from judging.evaluation.measures import Measure

TUKEY_CELLS = 200_000_000
TUKEY_CELLS_WITHIN_TOPICS = 20_000_000
FEWEST_TUKEY_TRIALS = 1000


@dataclass(frozen=True)
class Lead:
    """How the best run stands against all others, by the randomisation test with Holm's correction."""

    best: int
    runner_up: int | None
    tied: bool
    p: np.ndarray  # per run; NaN for the best
    needed: int  # the fewest units with which a lead could be significant
    too_few: bool

    @property
    def rivals(self) -> list[int]:
        """The runs that are not significantly behind."""
        return np.flatnonzero(self.p > significance.ALPHA).tolist()

    @property
    def is_clear(self) -> bool:
        return not (self.too_few or self.rivals)


@dataclass(frozen=True)
class Comparison:
    """With the topic as the unit, tests ask about other topics like these. With the query, about these."""

    measure: Measure
    unit: str  # "topic" or "query"
    values: np.ndarray  # (runs,) over all queries, as trec_eval averages
    additive: np.ndarray  # (runs, queries) on the scale on which the measure is averaged
    topic_sizes: np.ndarray  # (topics,) queries in each
    # (runs, runs) what unjudged images could do to each difference: the standard error over the difference,
    # 0 where they cannot turn it round, and NaN where they could and nothing tells how likely that is.
    doubt: np.ndarray
    all_sampled: bool = False  # however many units there are, as in snapshots from before the shortcut
    # (2, runs) where the values are estimates: how far their own 95% intervals reach below and above them.
    reach: np.ndarray | None = None

    @classmethod
    def of(
        cls, measure: Measure, per_topic: Sequence[np.ndarray], doubt: np.ndarray | None = None
    ) -> "Comparison | None":
        """From each topic's (runs, queries) scores; None if there are none yet."""
        topics = np.repeat(np.arange(len(per_topic)), [scores.shape[1] for scores in per_topic])
        return cls.of_queries(measure, np.hstack(per_topic), topics, doubt) if len(topics) else None

    @classmethod
    def of_queries(
        cls, measure: Measure, scores: np.ndarray, topics: np.ndarray, doubt: np.ndarray | None = None
    ) -> "Comparison | None":
        """From (runs, queries) scores, and each query's topic as an ascending number.

        The queries of a topic share their labels, so the unit is the topic where there are several.
        """
        defined = ~np.isnan(scores).any(axis=0)
        if not (scores := scores.compress(defined, axis=1)).size:
            return None
        sizes = np.unique(topics[defined], return_counts=True)[1]
        return cls(
            measure,
            "query" if len(sizes) == 1 else "topic",
            measure.summarise_rows(scores),
            measure.to_additive(scores),
            sizes,
            np.zeros((len(scores),) * 2) if doubt is None else doubt,
        )

    @cached_property
    def on_these_topics(self) -> "Comparison | None":
        """The topics taken as given, and their queries as the units. None where that is the same test."""
        differs = self.unit == "topic" and self.topic_sizes.max() > 1
        return replace(self, unit="query") if differs else None

    @cached_property
    def sizes(self) -> np.ndarray:
        """(units,) queries in each."""
        return self.topic_sizes if self.unit == "topic" else np.ones(self.additive.shape[1], dtype=int)

    @cached_property
    def totals(self) -> np.ndarray:
        """(runs, units) the sum of each unit's queries."""
        if self.sizes.max() == 1:
            return self.additive
        return np.add.reduceat(self.additive, self.sizes.cumsum() - self.sizes, axis=1)

    @property
    def units(self) -> int:
        return len(self.sizes)

    @cached_property
    def merit(self) -> np.ndarray:
        return merit_of(self.measure, self.values)

    @cached_property
    def decided(self) -> bool:
        """False where the unjudged images could put another run first, and there is no estimate."""
        return not np.isnan(self.doubt[self.merit.argmax()]).any()

    @cached_property
    def order(self) -> list[int]:
        """Best first, or as given while that is not decided."""
        return np.argsort(-self.merit * self.decided, kind="stable").tolist()

    @cached_property
    def leaders(self) -> list[int]:
        """The runs that share the first place. There are none while it is not decided."""
        return np.flatnonzero(self.merit == self.merit.max()).tolist() if self.decided else []

    @property
    def winner(self) -> int | None:
        return self.leaders[0] if len(self.leaders) == 1 else None

    @property
    def places(self) -> list[int | None]:
        """Each run's place from 1, where it is known. Tied runs share one."""
        places = 1 + np.count_nonzero(self.merit > self.merit[:, None], axis=1)
        unknown = np.isnan(self.doubt).any(axis=1)
        return [None if open_ else place for place, open_ in zip(places.tolist(), unknown, strict=True)]

    @cached_property
    def _linear(self) -> np.ndarray:
        """Unit scores with the mean and the standard error of the mean over queries.

        They are the topics' means when topics have equally many queries.
        """
        mean = self.totals.sum(axis=1, keepdims=True) / self.sizes.sum()
        return mean + (self.totals - mean * self.sizes) / self.sizes.mean()

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each run's 95% interval, kept within what the measure can be."""
        mean, margin = self._linear.mean(axis=1), significance.margin_of_error(self._linear)
        below, above = np.hypot(margin, np.zeros((2, 1)) if self.reach is None else self.reach)
        family = self.measure.family
        ends = np.clip(self.measure.from_additive(np.array([mean - below, mean + above])), *family.bounds)
        low, high = ends * (self.sizes.sum() if family.summary == "sum" else 1)
        return low, high

    def gains(self, baseline: int) -> np.ndarray:
        """(runs, units), positive where a run is better than the baseline."""
        sign = 1 if self.measure.family.higher_is_better else -1
        differences = sign * (self.totals - self.totals[baseline])
        return np.where(np.abs(differences) < 1e-12, 0, differences)

    def randomisation(self, baseline: int) -> np.ndarray:
        test = significance.randomisation_of_many if self._many else significance.randomisation
        return self._against(baseline, test(self.gains(baseline)))

    @property
    def _many(self) -> bool:
        return self.units > significance.MANY_UNITS and not self.all_sampled

    def t_test(self, baseline: int) -> np.ndarray:
        differences = self._linear - self._linear[baseline]
        groups = self.topic_sizes if self.unit == "query" else np.array([self.units])
        return self._against(baseline, significance.stratified_t(differences, groups))

    def _against(self, baseline: int, p: np.ndarray) -> np.ndarray:
        p = significance.with_doubt(p, self.doubt[baseline])
        return np.where(np.arange(len(p)) == baseline, np.nan, p)

    @property
    def tukey_trials(self) -> int:
        cells = TUKEY_CELLS_WITHIN_TOPICS if self.units > len(self.topic_sizes) > 1 else TUKEY_CELLS
        return int(np.clip(cells // self.totals.size, FEWEST_TUKEY_TRIALS, significance.TRIALS))

    def tukey(self) -> np.ndarray:
        trials = significance.TRIALS if self._many else self.tukey_trials
        p = _tukey(self.totals.tobytes(), self.units, trials, self._many)
        return significance.with_doubt(p, self.doubt)

    @cached_property
    def lead(self) -> Lead:
        """It means something only when the first place is `decided`."""
        best, *others = self.order
        runner_up = others[0] if others else None
        tied = runner_up is not None and bool(self.merit[best] == self.merit[runner_up])
        needed = significance.fewest_units(max(len(others), 1))
        return Lead(
            best, runner_up, tied, holm_against(best, self.randomisation(best)), needed, self.units < needed
        )

    def among(self, rows: list[int]) -> "Comparison":
        doubt = self.doubt[np.ix_(rows, rows)]
        reach = None if self.reach is None else self.reach[:, rows]
        return replace(self, values=self.values[rows], additive=self.additive[rows], doubt=doubt, reach=reach)


def merit_of(measure: Measure, values: np.ndarray) -> np.ndarray:
    """Higher is better, and values that differ only by rounding are equal."""
    return np.round(values if measure.family.higher_is_better else -values, 12)


def holm_against(baseline: int, p: np.ndarray) -> np.ndarray:
    return np.insert(significance.holm(np.delete(p, baseline)), baseline, np.nan)


@lru_cache(maxsize=8)
def _tukey(totals: bytes, units: int, trials: int, many: bool) -> np.ndarray:
    test = significance.tukey_of_many if many else significance.randomised_tukey
    return test(np.frombuffer(totals).reshape(-1, units), trials)
