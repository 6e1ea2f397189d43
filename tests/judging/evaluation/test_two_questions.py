"""Tests for these topics and for others like them, and how often each cries wolf."""

import numpy as np
import pytest
from scipy import stats

from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import measure
from judging.evaluation.significance import ALPHA, stratified_t, with_doubt

MAP = measure("map")


def test_six_topics_and_three_runs_can_differ_on_these_topics_but_not_beyond_them():
    random = np.random.default_rng(0)
    scores = [random.uniform(0.4, 0.6, (3, 5)) + np.array([[0.2], [0], [0]]) for _ in range(6)]
    comparison = Comparison.of(MAP, scores)
    assert comparison.lead.too_few and comparison.lead.rivals == [1, 2]
    within = comparison.on_these_topics
    assert (within.units, within.lead.best, within.lead.rivals) == (30, 0, [])
    assert (within.tukey()[0, 1:] <= ALPHA).all() and within.tukey()[1, 2] > ALPHA


def test_with_one_topic_or_one_query_in_each_there_is_only_one_test():
    assert Comparison.of(MAP, [np.ones((2, 5))]).on_these_topics is None
    assert Comparison.of(MAP, [np.ones((2, 1))] * 5).on_these_topics is None


def test_the_stratified_t_test_of_two_equal_groups_is_welchs():
    first, second = np.random.default_rng(0).normal(0.3, [[1], [3]], (2, 7))
    p = stratified_t(np.hstack([first, second])[None], np.array([7, 7]))
    assert p[0] == pytest.approx(stats.ttest_ind(first, -second, equal_var=False).pvalue)


@pytest.mark.parametrize("spread", [0, 0.15])
def test_runs_that_are_level_on_these_topics_are_rarely_told_apart(spread):
    """Each topic may favour a run, as long as that cancels over the topics. Each row is a new study."""
    random, sizes, studies = np.random.default_rng(1), np.array([2, 2, 2, 2, 3, 3]), 2000
    favour = spread * np.array([1, -1, 2, -2, 1, -1])
    scores = [
        np.vstack([np.zeros(size), lead + random.normal(0, noise, (studies, size))])
        for size, lead, noise in zip(sizes, favour, np.linspace(0.05, 0.2, 6), strict=True)
    ]
    within = Comparison.of(MAP, scores).on_these_topics
    for p in (within.randomisation(0), within.t_test(0)):
        assert np.mean(p[1:] <= ALPHA) < 0.06


def test_the_error_of_an_estimate_is_added_to_that_of_the_test():
    p = 2 * stats.norm.sf([12 / 3] * 3)
    expected = [p[0], 2 * stats.norm.sf(12 / 5), np.nan]
    assert with_doubt(p, np.array([0, 4 / 12, np.nan])) == pytest.approx(expected, nan_ok=True)
