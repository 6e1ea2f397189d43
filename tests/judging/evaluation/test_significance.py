import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from judging.evaluation import significance
from judging.evaluation.significance import holm, margin_of_error, paired_t, randomisation, randomised_tukey

A, B = np.array([[0.1, 0.2, 0.3, 0.7, 0.6, 0.4], [0.2, 0.1, 0.2, 0.6, 0.7, 0.3]])


def scores(runs, units, seed=0):
    return np.random.default_rng(seed).random((runs, units))


def test_sums_that_differ_only_by_rounding_count_as_equal():
    assert randomisation(A - B).tolist() == [0.6875]
    assert randomised_tukey(np.array([A, B]))[0, 1] == 0.6875


@pytest.mark.parametrize(("units", "tolerance"), [(10, 1e-12), (17, 0.015)])
def test_randomisation_agrees_with_scipys_exact_test(units, tolerance):
    differences = scores(1, units)[0] - 0.4
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples", n_resamples=2**units)
    assert randomisation(differences)[0] == pytest.approx(exact.pvalue, abs=tolerance)


def test_a_sampled_p_is_never_zero():
    assert randomisation(np.ones(60), trials=999).tolist() == [1 / 1000]


def test_equal_runs_do_not_differ():
    assert randomisation(np.zeros(8))[0] == paired_t(np.zeros(8))[0] == 1
    assert (randomised_tukey(np.ones((3, 40)), trials=99) == 1).all()


def test_an_interval_at_holms_level_leaves_out_0_exactly_where_the_corrected_test_is_significant():
    apart = 0
    for seed in range(100):
        gains = scores(5, 8, seed) - np.linspace(0.15, 0.5, 5)[:, None]
        p, sizes = paired_t(gains), np.abs(gains.mean(axis=1))
        rejected = holm(p) < 0.05
        assert (sizes > margin_of_error(gains, significance.holm_level(p))).tolist() == rejected.tolist()
        apart += ((sizes > margin_of_error(gains)) != rejected).any()
    assert apart > 10


def test_too_few_units_can_never_be_significant():
    for comparisons in (1, 2, 39):
        units = significance.fewest_units(comparisons)
        enough, fewer = (randomisation(np.ones(count))[0] * comparisons for count in (units, units - 1))
        assert enough <= significance.ALPHA < fewer


def test_the_t_test_the_interval_and_holm_agree_with_their_peers():
    sample = scores(5, 12)
    p = paired_t(sample[1:] - sample[0])
    assert p == pytest.approx([stats.ttest_rel(row, sample[0]).pvalue for row in sample[1:]])
    assert holm(p / 9) == pytest.approx(multipletests(p / 9, method="holm")[1])
    low, high = stats.ttest_1samp(sample[0], 0).confidence_interval()
    assert margin_of_error(sample)[0] == pytest.approx((high - low) / 2)


def test_sampled_tukey_approaches_the_exact_one(monkeypatch):
    sample = scores(3, 6) + np.array([[0], [0.2], [0.5]])
    exact = randomised_tukey(sample)
    monkeypatch.setattr(significance, "EXACT_UP_TO", 1)
    assert randomised_tukey(sample) == pytest.approx(exact, abs=0.015)


def test_tukey_keeps_the_chance_of_any_false_alarm_near_five_percent():
    alarms = [randomised_tukey(scores(6, 12, seed), trials=199).min() <= 0.05 for seed in range(300)]
    assert 0.02 < np.mean(alarms) < 0.085


@pytest.mark.parametrize("kind", ["even", "in steps", "few differ", "one dominates"])
def test_the_shortcut_for_many_units_agrees_with_shuffling_them_all(kind):
    sample = scores(3, 210) + np.array([[0], [0.03], [0.05]])
    if kind == "in steps":
        sample = sample.round()
    elif kind == "few differ":
        sample[:, 12:] = 0.5
    elif kind == "one dominates":
        sample[2, 0] = 40
    differences = sample[1:] - sample[0]
    assert significance.randomisation_of_many(differences) == pytest.approx(
        randomisation(differences), abs=0.02
    )
    assert significance.tukey_of_many(sample) == pytest.approx(randomised_tukey(sample), abs=0.02)
