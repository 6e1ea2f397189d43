"""TriGen's search: the modifier that indexes best while breaking at most a tolerated share of triangles."""

from collections.abc import Sequence
from dataclasses import dataclass

from cbir_common.errors import InputError
from retrieval.engine.metric import statistics
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.modifiers import BASES, IDENTITY, Base, Modifier
from retrieval.engine.metric.statistics import Pairs, broken, t_error

CRITERIA = {"dimensionality": statistics.intrinsic_dimensionality, "overlap": statistics.ball_overlap}
DEFAULT_CRITERION = "dimensionality"
MAX_TOLERANCE = 0.5
MAX_WEIGHT = 1024
STEPS = 24


@dataclass(frozen=True)
class Fit:
    modifier: Modifier
    t_error: float
    intrinsic_dimensionality: float
    ball_overlap: float


def describe(modifier: Modifier, pairs: Pairs, triplets: Floats) -> Fit:
    return Fit(
        modifier,
        t_error(triplets, modifier),
        statistics.intrinsic_dimensionality(pairs, modifier),
        statistics.ball_overlap(pairs, modifier),
    )


def checked_tolerance(tolerance: float) -> float:
    """Rounded as a method spells it."""
    if not 0 <= tolerance <= MAX_TOLERANCE:
        raise InputError(
            f"A tolerance is a share of broken triangles from 0 to {MAX_TOLERANCE}; {tolerance:g} is not."
        )
    return abs(float(f"{tolerance:g}"))


def fit(
    matrix: Floats,
    triplets: Floats,
    tolerance: float,
    criterion: str = DEFAULT_CRITERION,
    bases: Sequence[Base] = BASES,
) -> Fit:
    """`matrix` holds a sample's prepared distances, and `triplets` were drawn from it."""
    checked_tolerance(tolerance)
    pairs = Pairs.of(matrix)
    candidates = _lowest_weights(bases, triplets, tolerance) if triplets.size else [IDENTITY]
    for modifier in sorted(candidates, key=lambda modifier: CRITERIA[criterion](pairs, modifier)):
        # The bisection assumes that a higher weight breaks no triangle; this count assumes nothing.
        if t_error(triplets, modifier) <= tolerance:
            return describe(modifier, pairs, triplets)
    raise InputError(f"No modifier brings this distance within a tolerance of {tolerance:g}.")


def _lowest_weights(bases: Sequence[Base], triplets: Floats, tolerance: float) -> list[Modifier]:
    allowed = tolerance * triplets.shape[1]
    already = broken(triplets, IDENTITY)
    if convex := bool(already.sum() <= allowed):
        undecided, allowed = triplets.compress(~already, axis=1), allowed - already.sum()
    else:
        undecided = triplets.compress(already, axis=1)
    weights = {base: _lowest_weight(base, undecided, allowed, convex) for base in bases}
    return [Modifier(base, weight) for base, weight in weights.items() if weight is not None]


def _lowest_weight(base: Base, undecided: Floats, allowed: float, convex: bool) -> float | None:
    """Doubles the weight until the tolerance is bracketed, then bisects.

    A triangle that holds at the bracket's low end, or is broken at its high end, is settled. Dropping those
    leaves most steps with a handful to test.
    """
    low, high = (None, 0.0) if convex else (0.0, None)
    weight = -1.0 if convex else 1.0
    for _ in range(STEPS):
        fails = broken(undecided, Modifier(base, weight))
        if fails.sum() <= allowed:
            high, allowed, undecided = weight, allowed - fails.sum(), undecided.compress(~fails, axis=1)
        else:
            low, undecided = weight, undecided.compress(fails, axis=1)
        weight = weight * 2 if low is None or high is None else (low + high) / 2
        if abs(weight) > MAX_WEIGHT:
            break
    return high
