import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_common.errors import InputError
from retrieval.engine.metric import distances, scan, trial
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.modifiers import FP, IDENTITY, Modifier
from retrieval.engine.metric.table import PivotTable

UPHILL = Distance("uphill", "", lambda query, rows: np.maximum(rows - query, 2 * (query - rows)).sum(axis=1))
"""Asymmetric. On vectors of equal sum its symmetric part is a metric, so no pruning may lose a row."""


def index_of(distance, rows, modifier=IDENTITY):
    return MetricIndex(PivotTable.build(distance, rows), rows, modifier)


def assert_same_as_scan(index, query, k, allowed=None):
    distance, rows = index.table.distance, index.rows
    truth = scan.nearest(distance, rows, query, k, allowed)
    found = index.nearest(query, k, allowed)
    assert (list(found.positions), list(found.distances)) == (list(truth.positions), list(truth.distances))
    for radius in truth.distances[-1:]:
        expected = scan.within(distance, rows, query, radius)
        assert list(index.within(query, radius).positions) == list(expected.positions)


@pytest.fixture(scope="module", params=["l1", "l2", "intersection", "jeffrey", "uphill"])
def exact_index(request, histograms):
    distance = UPHILL if request.param == "uphill" else distances.get(request.param)
    return index_of(distance, histograms[20:], Modifier(FP, 1) if request.param == "jeffrey" else IDENTITY)


@given(
    number=st.integers(0, 259), k=st.integers(1, 20) | st.just(300), share=st.sampled_from([0, 0.05, 0.5, 1])
)
def test_under_a_metric_the_index_answers_exactly_as_the_scan(exact_index, histograms, number, k, share):
    allowed = np.random.default_rng(number).random(len(exact_index.rows)) < share
    assert_same_as_scan(exact_index, histograms[number], k, allowed)


def test_an_asymmetric_distance_ranks_from_the_query_and_counts_both_directions():
    points = np.random.default_rng(0).random((300, 1))
    counted = []
    distance = Distance("counted", "", lambda q, rows: counted.append(len(rows)) or UPHILL.formula(q, rows))
    index = index_of(distance, points[20:])
    assert not index.table.preparation.symmetric
    for query in points[:20]:
        assert_same_as_scan(index, query, 8)
    counted.clear()
    assert index.nearest(points[0], 8).computations == sum(counted) < 140


@given(st.integers(0, 1000), st.sampled_from([1, 5, 1000]))
def test_rows_and_queries_far_beyond_the_sampled_bounds_give_right_answers(outgrown, seed, spread):
    assert_same_as_scan(outgrown, np.random.default_rng(seed).normal(size=3) * spread, 7)


@pytest.fixture(scope="module")
def outgrown():
    points = np.random.default_rng(0).normal(size=(300, 3)) * np.repeat([1, 20], 150)[:, None]
    return MetricIndex(PivotTable.build(distances.get("l2"), points[:150]).extended(points), points, IDENTITY)


def test_a_stored_and_extended_table_finds_new_rows(histograms, tmp_path):
    distance = distances.get("l1")
    np.savez(tmp_path / "table.npz", **PivotTable.build(distance, histograms[:150]).arrays())
    with np.load(tmp_path / "table.npz") as stored:
        table = PivotTable.from_arrays(distance, stored).extended(histograms)
    assert len(table.extended(histograms)) == len(histograms)
    assert MetricIndex(table, histograms, IDENTITY).nearest(histograms[200], 1).positions == [200]


@pytest.mark.parametrize("name", ["jeffrey", "l0.5", "kl"])
def test_a_higher_tolerance_computes_fewer_distances_and_keeps_most_neighbours(name, histograms, small_fits):
    queries, rows = histograms[:20], histograms[20:]
    table = PivotTable.build(distances.get(name), rows)
    truth = trial.scanned(table.distance, rows, queries, 5)
    strict, loose = (
        trial.run(MetricIndex(table, rows, table.fit(t).modifier), queries, truth, 5) for t in (0, 0.03)
    )
    assert strict.recall == 1 and loose.recall > 0.9
    assert loose.distance_share < strict.distance_share < 1


def test_too_few_or_identical_images_are_refused(histograms):
    with pytest.raises(InputError, match="at least 10 images"):
        PivotTable.build(distances.get("l1"), histograms[:9])
    with pytest.raises(InputError, match="cannot tell these images apart"):
        PivotTable.build(distances.get("l1"), histograms[[0] * 30])


def test_a_collection_of_copies_of_two_images_is_still_searched(histograms):
    rows = histograms[[0, 1] * 15]
    table = PivotTable.build(distances.get("jeffrey"), rows)
    assert_same_as_scan(MetricIndex(table, rows, table.fit(0.01).modifier), histograms[2], 4)
