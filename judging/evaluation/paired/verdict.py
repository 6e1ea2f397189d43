"""The verdict on a candidate, by the paired randomisation test that the Results page uses."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import counted
from judging.evaluation import significance
from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import Measure
from judging.evaluation.measures.recall_names import recall_notice
from judging.evaluation.paired.bounds import narrowing
from judging.evaluation.paired.pair import BASELINE, CANDIDATE, Pair

Verdict = Literal["worse", "level", "better", "unjudged"]
ORDER: list[Verdict] = ["worse", "level", "better"]
ROUNDING = 1e-12


@dataclass(frozen=True)
class Outcome:
    """The figures count unjudged results as not relevant. The verdict does not."""

    measure: str
    baseline: float
    candidate: float
    difference: float
    low: float
    high: float
    p: float
    wins: int
    losses: int
    ties: int
    verdict: Verdict
    could_be: list[Verdict]
    unjudged: int
    notices: list[str]

    def plain(self) -> dict[str, Any]:
        """For JSON, which has no NaN."""
        return {name: None if value != value else value for name, value in asdict(self).items()}


def check_terms(measure: Measure, max_drop: float) -> None:
    if measure.family.summary == "geometric":
        raise InputError(f"{measure.name} is a geometric mean, which has no mean difference. Try map.")
    if not 0 <= max_drop < math.inf:
        raise InputError(f"The greatest drop must be 0 or more, not {max_drop:g}.")


def decide(pair: Pair, measure: Measure, max_drop: float = 0) -> Outcome:
    check_terms(measure, max_drop)
    scores = np.array([pair.scores(measure, labels, pair.grade_counts) for labels in pair.labels])
    known = scores[CANDIDATE] - scores[BASELINE]
    shown = _compared(pair, measure, np.where(pair.scored, scores, np.nan))
    unjudged = int(pair.missing_by_topic.sum())
    if not (shown or unjudged):
        raise InputError(f"No query has a value of {measure.name}, so there is nothing to compare.")
    p = _p(shown)
    could_be = _possible(pair, measure, known, max_drop) if unjudged else [_verdict(shown, p, max_drop)]
    baseline, candidate = shown.values.tolist() if shown else (math.nan, math.nan)
    gains = _sign(measure) * known[pair.scored & ~np.isnan(known)]
    wins, losses = int(np.sum(gains > ROUNDING)), int(np.sum(gains < -ROUNDING))
    return Outcome(
        measure.name,
        baseline,
        candidate,
        candidate - baseline,
        *_interval(shown),
        p,
        wins,
        losses,
        len(gains) - wins - losses,
        could_be[0] if len(could_be) == 1 else "unjudged",
        could_be,
        unjudged,
        [*_too_few(shown), *filter(None, [recall_notice(measure)])],
    )


def _compared(pair: Pair, measure: Measure, scores: np.ndarray) -> Comparison | None:
    return Comparison.of(measure, np.split(scores, np.flatnonzero(np.diff(pair.topic)) + 1, axis=1))


def _sign(measure: Measure) -> int:
    return 1 if measure.family.higher_is_better else -1


def _p(comparison: Comparison | None) -> float:
    return float(comparison.randomisation(BASELINE)[CANDIDATE]) if comparison else math.nan


def _verdict(comparison: Comparison | None, p: float, max_drop: float) -> Verdict:
    if comparison is None or p > significance.ALPHA:
        return "level"
    gain = comparison.merit[CANDIDATE] - comparison.merit[BASELINE]
    return "better" if gain > 0 else "worse" if -gain > max_drop + ROUNDING else "level"


def _possible(pair: Pair, measure: Measure, known: np.ndarray, max_drop: float) -> list[Verdict]:
    """The test counts the sets of units whose differences sum to the other sign, so raising a difference
    never lowers the verdict. Those at the two ends of the bounds therefore enclose all others.
    """
    for bounds in narrowing(pair, measure, known):
        worst, best = bounds[:: _sign(measure)]
        # A query that a label would give a value, the same for both runs, thins out a drop.
        best = np.where(np.isnan(best) & (pair.missing_by_topic[pair.topic] > 0), 0, best)
        ends = [_compared(pair, measure, np.array([np.zeros(len(end)), end])) for end in (worst, best)]
        lowest, highest = sorted(ORDER.index(_verdict(end, _p(end), max_drop)) for end in ends)
        if lowest == highest:
            break
    return ORDER[lowest : highest + 1]


def _interval(comparison: Comparison | None) -> tuple[float, float]:
    if comparison is None:
        return math.nan, math.nan
    measure = comparison.measure
    least, most = measure.family.bounds
    of_differences = replace(measure, family=replace(measure.family, bounds=(least - most, most - least)))
    low, high = replace(
        comparison, measure=of_differences, additive=np.diff(comparison.additive, axis=0)
    ).interval
    return float(low[0]), float(high[0])


def _too_few(comparison: Comparison | None) -> list[str]:
    if comparison is None or comparison.units >= (needed := significance.fewest_units()):
        return []
    units = counted(comparison.units, comparison.unit)
    return [f"with {units}, no difference can be significant. That takes at least {needed}."]
