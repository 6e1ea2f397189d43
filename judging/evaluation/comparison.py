"""Comparing runs on one measure: means with intervals, and tests whose unit respects shared labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from judging.evaluation import significance
from judging.evaluation.measures import Measure

TUKEY_CELLS = 200_000_000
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


@dataclass(frozen=True)
class Comparison:
    measure: Measure
    unit: str  # "topic" or "query"
    values: np.ndarray  # (runs,) over all queries, as trec_eval averages
    totals: np.ndarray  # (runs, units) the sum of each unit's queries, on the measure's additive scale
    sizes: np.ndarray  # (units,) queries in each

    @classmethod
    def of(cls, measure: Measure, per_topic: Sequence[np.ndarray]) -> "Comparison | None":
        """From each topic's (runs, queries) scores; None if there are none yet.

        The queries of a topic share their labels, so they are units only when there is one topic.
        """
        defined = [scores[:, ~np.isnan(scores).any(axis=0)] for scores in per_topic]
        if not (topics := [scores for scores in defined if scores.size]):
            return None
        everything = np.hstack(topics)
        values, additive = measure.summarise_rows(everything), measure.to_additive(everything)
        if len(topics) == 1:
            return cls(measure, "query", values, additive, np.ones(additive.shape[1], dtype=int))
        sizes = np.array([scores.shape[1] for scores in topics])
        return cls(measure, "topic", values, np.add.reduceat(additive, sizes.cumsum() - sizes, axis=1), sizes)

    @property
    def units(self) -> int:
        return len(self.sizes)

    @cached_property
    def merit(self) -> np.ndarray:
        """Higher is better, and values that differ only by rounding are equal."""
        return np.round(self.values if self.measure.family.higher_is_better else -self.values, 12)

    @cached_property
    def order(self) -> list[int]:
        return np.argsort(-self.merit, kind="stable").tolist()

    @property
    def places(self) -> list[int]:
        """Each run's place from 1. Tied runs share one."""
        return (1 + np.count_nonzero(self.merit > self.merit[:, None], axis=1)).tolist()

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
        family = self.measure.family
        ends = np.clip(self.measure.from_additive(np.array([mean - margin, mean + margin])), *family.bounds)
        low, high = ends * (self.sizes.sum() if family.summary == "sum" else 1)
        return low, high

    def gains(self, baseline: int) -> np.ndarray:
        """(runs, units), positive where a run is better than the baseline."""
        sign = 1 if self.measure.family.higher_is_better else -1
        differences = sign * (self.totals - self.totals[baseline])
        return np.where(np.abs(differences) < 1e-12, 0, differences)

    def randomisation(self, baseline: int) -> np.ndarray:
        return _without(baseline, significance.randomisation(self.gains(baseline)))

    def t_test(self, baseline: int) -> np.ndarray:
        return _without(baseline, significance.paired_t(self._linear - self._linear[baseline]))

    @property
    def tukey_trials(self) -> int:
        return int(np.clip(TUKEY_CELLS // self.totals.size, FEWEST_TUKEY_TRIALS, significance.TRIALS))

    def tukey(self) -> np.ndarray:
        return _tukey(self.totals.tobytes(), self.units, self.tukey_trials)

    @cached_property
    def lead(self) -> Lead:
        best, *others = self.order
        runner_up = others[0] if others else None
        tied = runner_up is not None and bool(self.merit[best] == self.merit[runner_up])
        needed = significance.fewest_units(max(len(others), 1))
        return Lead(
            best, runner_up, tied, holm_against(best, self.randomisation(best)), needed, self.units < needed
        )

    def among(self, rows: list[int]) -> "Comparison":
        return Comparison(self.measure, self.unit, self.values[rows], self.totals[rows], self.sizes)


def holm_against(baseline: int, p: np.ndarray) -> np.ndarray:
    return np.insert(significance.holm(np.delete(p, baseline)), baseline, np.nan)


def _without(baseline: int, p: np.ndarray) -> np.ndarray:
    return np.where(np.arange(len(p)) == baseline, np.nan, p)


@lru_cache(maxsize=8)
def _tukey(totals: bytes, units: int, trials: int) -> np.ndarray:
    return significance.randomised_tukey(np.frombuffer(totals).reshape(-1, units), trials)
