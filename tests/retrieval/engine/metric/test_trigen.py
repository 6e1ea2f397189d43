import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cbir_common.errors import InputError
from retrieval.engine.metric import distances, statistics, trigen, triplets
from retrieval.engine.metric.modifiers import BASES, FP, IDENTITY, Modifier, RationalBezier
from retrieval.engine.metric.preparation import prepare

GRID = np.linspace(0, 1, 101)


def weight_for(sides, base):
    a, b, c = sides
    matrix = np.array([[0, a, b], [a, 0, c], [b, c, 0]])
    return trigen.fit(matrix, np.array(sides)[:, None], 0, bases=[base]).modifier.weight


@pytest.fixture(scope="module")
def squared():
    points = np.random.default_rng(0).random((120, 3))
    _, matrix = prepare(distances.get("squared_l2"), points)
    return matrix, triplets.draw(matrix, 8000)


def test_one_bezier_base_is_the_square_root_and_the_square():
    assert RationalBezier(0, 0.5)(GRID, 1) == pytest.approx(np.sqrt(GRID))
    assert RationalBezier(0, 0.5)(GRID, -1) == pytest.approx(GRID**2)


@pytest.mark.parametrize(
    ("a", "b", "weight", "x", "value", "within"),
    [
        (0.25, 0.75, 3, 0.5, 0.812319398853, 1e-12),
        (0.25, 0.75, 3, 0.125, 0.353261, 1e-6),
        (0.5, 0.8, 1, 0.3, 0.426, 1e-12),
    ],
)
def test_bezier_bases_give_the_reference_values(a, b, weight, x, value, within):
    assert Modifier(RationalBezier(a, b), weight)(x) == pytest.approx(value, abs=within)


def test_the_lowest_weight_for_one_triplet_is_the_reference_value():
    assert weight_for((0.25, 0.25, 1), FP) == pytest.approx(1, abs=1e-6)
    assert weight_for((0.25, 0.25, 1), RationalBezier(0, 1)) == pytest.approx(0.353553, abs=1e-6)
    assert weight_for((0.6, 0.8, 1), FP) == pytest.approx(-1, abs=1e-6)
    with pytest.raises(InputError, match="No modifier"):
        weight_for((0.25, 0.25, 1), RationalBezier(0, 0.25))


@pytest.mark.parametrize(
    ("weight", "expected"), [(0, (1, 0.589064, 1 / 2)), (1, (0, 1.475610, 2 / 3)), (3, (0, 4.464268, 1))]
)
def test_statistics_of_four_points_are_the_reference_values(weight, expected):
    points = np.array([[0], [1], [4], [10]]) / 10
    matrix = cdist(points, points, "sqeuclidean")
    fit = trigen.describe(Modifier(FP, weight), statistics.Pairs.of(matrix), triplets.draw(matrix, 100))
    assert (fit.t_error, fit.intrinsic_dimensionality, fit.ball_overlap) == pytest.approx(expected, abs=1e-6)


@given(st.sampled_from(BASES), st.floats(-50, 50))
def test_a_modifier_never_changes_a_ranking_and_bends_the_way_its_weight_says(base, weight):
    curve = Modifier(base, weight)(GRID)
    assert (curve[0], curve[-1]) == (0, 1)
    assert (np.diff(curve) > 0).all()
    assert (np.sign(weight) * np.diff(curve, 2) <= 1e-12).all()


def test_squared_euclidean_distance_is_mended_by_about_the_square_root(squared):
    assert trigen.fit(*squared, 0, bases=[FP]).modifier.weight == pytest.approx(1, abs=0.01)
    assert trigen.fit(*squared, 0).modifier(GRID[10:]) == pytest.approx(np.sqrt(GRID[10:]), abs=0.02)


@pytest.mark.parametrize("base", BASES[::13], ids=str)
@pytest.mark.parametrize("tolerance", [0.02, 0.4])
def test_a_fitted_weight_is_within_the_tolerance_and_a_lower_one_is_not(base, tolerance):
    _, matrix = prepare(distances.get("l0.9"), np.random.default_rng(0).random((60, 3)))
    sides = triplets.draw(matrix, 3000)
    try:
        weight = trigen.fit(matrix, sides, tolerance, bases=[base]).modifier.weight
    except InputError:
        assert statistics.t_error(sides, Modifier(base, trigen.MAX_WEIGHT)) > tolerance
        return
    assert statistics.t_error(sides, Modifier(base, weight)) <= tolerance
    assert (
        weight == -trigen.MAX_WEIGHT or statistics.t_error(sides, Modifier(base, weight - 0.01)) > tolerance
    )


def test_each_criterion_finds_the_modifier_that_is_best_by_it(squared):
    by_dimensionality, by_overlap = (trigen.fit(*squared, 0.05, criterion) for criterion in trigen.CRITERIA)
    assert by_dimensionality.intrinsic_dimensionality < by_overlap.intrinsic_dimensionality
    assert by_overlap.ball_overlap < by_dimensionality.ball_overlap


def test_anomalous_triplets_break_more_often_than_uniform_ones(squared):
    generator = np.random.default_rng(0)
    uniform, anomalous = (draw(squared[0], 500, generator) for draw in (triplets.uniform, triplets.anomalous))
    assert statistics.t_error(uniform, IDENTITY) < 0.7 < statistics.t_error(anomalous, IDENTITY)


@pytest.mark.parametrize("tolerance", [-0.1, 0.6, float("nan")])
def test_a_tolerance_that_is_no_small_share_is_refused(squared, tolerance):
    with pytest.raises(InputError, match="tolerance"):
        trigen.fit(*squared, tolerance)
