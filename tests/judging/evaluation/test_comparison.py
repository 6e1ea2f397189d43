import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import measure


def topics(*sizes):
    random = np.random.default_rng(1)
    return [random.uniform(0.3, 0.7, (2, size)) for size in sizes]


def test_across_topics_the_units_are_the_topics_means():
    scores = topics(*[4] * 7)
    comparison, means = Comparison.of(measure("map"), scores), np.mean(scores, axis=2).T
    assert (comparison.unit, comparison.units) == ("topic", 7)
    assert comparison.t_test(0)[1] == pytest.approx(stats.ttest_rel(*means).pvalue)
    assert np.array(comparison.interval)[:, 0] == pytest.approx(
        stats.ttest_1samp(means[0], 0).confidence_interval()
    )


def test_with_unequal_topics_the_interval_is_the_clustered_one_around_trec_evals_mean():
    sizes = 1, 2, 9, 4, 3
    scores = topics(*sizes)
    values, groups = np.hstack(scores)[0], np.repeat(range(5), sizes)
    fit = sm.OLS(values, np.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": groups}, use_t=True
    )
    comparison = Comparison.of(measure("map"), scores)
    assert comparison.values[0] == pytest.approx(values.mean())
    assert np.array(comparison.interval)[:, 0] == pytest.approx(fit.conf_int()[0])


@pytest.mark.parametrize("name", ["gm_map", "num_rel_ret", "ANMRR"])
def test_each_kind_of_summary_lies_inside_its_interval(name):
    comparison = Comparison.of(measure(name), topics(3, 5, 4))
    low, high = comparison.interval
    assert (low < comparison.values).all() and (comparison.values < high).all()


def test_undefined_queries_and_topics_are_no_units():
    undefined = np.full((2, 3), np.nan)
    assert Comparison.of(measure("ANMRR"), [undefined]) is None
    comparison = Comparison.of(measure("ANMRR"), [undefined, np.hstack([undefined, *topics(4)])])
    assert (comparison.unit, comparison.units) == ("query", 4)
