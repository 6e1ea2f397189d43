import math

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.inter_rater import fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from judging.evaluation import agreement


def verdicts(seed, assessors):
    chance = np.random.default_rng(seed)
    return ((chance.random(60) < 0.3) ^ (chance.random((assessors, 60)) < 0.2)).astype(float)


def counts(said):
    return np.stack([(said == 0).sum(axis=0), (said == 1).sum(axis=0)], axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_agrees_as_scikit_learn_says(seed):
    said = verdicts(seed, 2)
    assert agreement.cohen_kappa(*said) == pytest.approx(cohen_kappa_score(*said), abs=1e-12)
    assert agreement.positive_agreement(counts(said)) == pytest.approx(f1_score(*said), abs=1e-12)


@pytest.mark.parametrize("assessors", [2, 3, 7])
def test_fleiss_kappa_equals_statsmodels(assessors):
    table = counts(verdicts(assessors, assessors))
    assert agreement.fleiss_kappa(table) == pytest.approx(fleiss_kappa(table), abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_alpha_equals_the_krippendorff_package_with_missing_verdicts(seed):
    said = verdicts(seed, 4)
    said[np.random.default_rng(seed + 9).random(said.shape) < 0.45] = np.nan
    expected = krippendorff.alpha(said, level_of_measurement="nominal")
    assert agreement.krippendorff_alpha(counts(said)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("grades", [3, 4, 5])
def test_grades_agree_as_the_oracles_say_in_each_group(grades):
    chance = np.random.default_rng(grades)
    said = (chance.integers(grades, size=90) + chance.integers(-1, 2, (4, 90))).clip(0, grades - 1) * 1.0
    expected = cohen_kappa_score(*said[:2], weights="quadratic")
    assert agreement.cohen_kappa(*said[:2]) == pytest.approx(expected, abs=1e-12)
    said[chance.random(said.shape) < 0.4] = np.nan
    table, groups = (said[:, :, None] == np.arange(grades)).sum(axis=0), np.arange(90) % 3
    alphas = [krippendorff.alpha(said[:, groups == one], level_of_measurement="ordinal") for one in range(3)]
    assert agreement.Overlap.of(table, groups).krippendorff_alpha() == pytest.approx(alphas, abs=1e-12)


@pytest.mark.parametrize("table", [[], [[1, 0], [0, 1]], [[2, 0], [3, 0]]])
def test_agreement_is_undefined_without_overlap_or_variety(table):
    figures = agreement.fleiss_kappa, agreement.krippendorff_alpha, agreement.positive_agreement
    assert all(math.isnan(figure(table)) for figure in figures)


def test_the_audit_interval_equals_statsmodels():
    assert agreement.wilson_interval(47, 50) == pytest.approx(proportion_confint(47, 50, method="wilson"))
