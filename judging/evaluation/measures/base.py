"""How a family of measures is declared, and one measure of it with its parameter chosen."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from judging.evaluation.rankings import Rankings

GEOMETRIC_FLOOR = 1e-5
UNBOUNDED = (0, np.inf)


@dataclass(frozen=True)
class Parameter:
    name: str
    defaults: tuple[float, ...]  # the bare name stands for one measure per default
    low: float = 0
    high: float = 1e9
    spelling: str = "g"
    whole: bool = False

    def spell(self, value: float) -> str:
        spelled = format(value, self.spelling)
        return spelled if float(spelled) == value else str(value)


CUTOFF = Parameter("k", (5, 10, 15, 20, 30, 100, 200, 500, 1000), low=1, spelling=".0f", whole=True)


@dataclass(frozen=True)
class Family:
    compute: Callable[..., np.ndarray]
    names: tuple[str, ...]  # trec_eval's comes first, where it has the measure
    title: str
    parameter: Parameter | None = None
    summary: Literal["mean", "sum", "geometric"] = "mean"
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)  # of one query's value
    # Depends on the largest relevant count of any query, so one topic's labels move the others' values.
    uses_most_relevant: bool = False
    graded: bool = False  # gains are the labels themselves, so a relevance level has no meaning

    @property
    def definition(self) -> str:
        return " ".join(inspect.cleandoc(self.compute.__doc__ or "").split())


def family(
    names: str, title: str, parameter: Parameter | None = None, **traits: Any
) -> Callable[..., Family]:
    """Declare a function of (rankings[, parameter]) as a measure. Its docstring is its definition."""
    return lambda compute: Family(compute, tuple(names.split()), title, parameter, **traits)


@dataclass(frozen=True)
class Options:
    """What ir_measures' options do to the rankings before they are measured."""

    level: int | None = None
    judged_only: bool = False
    binary: bool = False
    gains: tuple[tuple[int, int], ...] = ()  # (label, gain)
    exponential: bool = False

    def of(self, rankings: Rankings) -> Rankings:
        if self.level is not None:
            rankings = replace(rankings, level=self.level)
        if self.judged_only:
            rankings = rankings.condensed()
        if self.binary or self.gains or self.exponential:
            labels = np.arange(rankings.grades.max(initial=0) + 1)
            gains = dict(self.gains)
            gain = np.array([gains.get(label, label) for label in labels.tolist()], dtype=float)
            if self.exponential:
                gain = 2 ** np.minimum(gain, 1000) - 1
            rankings = rankings.regraded(1.0 * (labels >= rankings.level) if self.binary else gain)
        return rankings


@dataclass(frozen=True)
class Measure:
    family: Family
    name: str  # as it was asked for
    printed: str  # as trec_eval would print it
    value: float | None = None
    depth: int | None = None
    options: Options = Options()

    @property
    def plain(self) -> bool:
        """Whether it takes a study's rankings and labels as they are."""
        return self.depth is None and self.options in (Options(), Options(level=1))

    def view(self, rankings: Rankings) -> Rankings:
        """The rankings under this measure's own options and depth."""
        rankings = self.options.of(rankings)
        return rankings if self.depth is None else rankings.cut(self.depth)

    def per_query(self, rankings: Rankings) -> np.ndarray:
        """One float per query; NaN where the measure is undefined."""
        arguments = () if self.value is None else (self.value,)
        return self.family.compute(self.view(rankings), *arguments).astype(float, copy=False)

    def summarise(self, values: np.ndarray) -> float:
        """trec_eval's "all" line. Undefined queries are left out."""
        return float(self.summarise_rows(values))

    def summarise_rows(self, values: np.ndarray) -> np.ndarray:
        """`summarise` along the last axis."""
        defined = ~np.isnan(values)
        count = np.where(defined.any(axis=-1), defined.sum(axis=-1), np.nan)
        total = self.to_additive(values).sum(axis=-1, where=defined)
        return self.from_additive(total / (np.sign(count) if self.family.summary == "sum" else count))

    def to_additive(self, values: np.ndarray) -> np.ndarray:
        """The scale on which values are averaged and tested: logarithms for a geometric mean."""
        geometric = self.family.summary == "geometric"
        return np.log(np.maximum(values, GEOMETRIC_FLOOR)) if geometric else values

    def from_additive(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.family.summary == "geometric" else values
