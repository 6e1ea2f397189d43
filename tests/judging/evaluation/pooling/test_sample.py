from dataclasses import replace

import numpy as np
import pytest

from judging.evaluation.pooling.pool import UNJUDGED
from judging.evaluation.pooling.sample import Sample

SIZE = 160
RATES = np.linspace(0.3, 2, SIZE)


def judge_next(sample, labels, count):
    waiting = np.flatnonzero(labels == UNJUDGED)
    labels[waiting[np.argsort(sample.rings[waiting])][:count]] = 0


def mean_error(scenario, repeats=600):
    """Weighted judged images should stand for the unjudged ones, in each quarter of the pool."""
    errors = []
    for seed in range(repeats):
        sample, labels = scenario(np.random.default_rng(seed), np.full(SIZE, UNJUDGED))
        errors.append((sample.weights(labels)[0] - (labels == UNJUDGED)).reshape(4, -1).mean(axis=1))
    return np.abs(np.mean(errors, axis=0)).max()


def test_weights_are_unbiased_across_new_plans_with_pages_in_flight():
    def scenario(rng, labels):
        sample = Sample.empty(SIZE)
        for rates in (RATES, RATES[::-1] ** 2, RATES):
            sample = sample.replanned(rates, labels, 12, rng)
            judge_next(sample, labels, 20)
        return sample, labels

    assert mean_error(scenario) < 0.03


def test_weights_are_unbiased_when_somebody_picks_images_out_of_turn():
    def scenario(rng, labels):
        sample = Sample.empty(SIZE).replanned(RATES, labels, 0, rng)
        judge_next(sample, labels, 32)
        labels[-40:] = 1
        sample = sample.replanned(RATES, labels, 0, rng)
        judge_next(sample, labels, 32)
        labels[40:60] = 1
        return sample, labels

    assert mean_error(scenario) < 0.03


def test_weights_are_unbiased_when_the_pool_grows():
    def scenario(rng, labels):
        old, new = np.arange(40, SIZE), np.arange(SIZE)
        sample = Sample.empty(len(old)).replanned(RATES[old], labels[old], 0, rng).moved(old, new)
        judge_next(sample, labels, 32)
        assert sample.draws_from_whole_pool(labels) == 0
        sample = sample.replanned(RATES[::-1], labels, 0, rng)
        judge_next(sample, labels, 32)
        assert sample.draws_from_whole_pool(labels) == 32
        return sample, labels

    assert mean_error(scenario) < 0.03


@pytest.fixture
def fresh():
    labels = np.full(SIZE, UNJUDGED)
    return Sample.empty(SIZE).replanned(RATES, labels, 0, np.random.default_rng(0)), labels


def test_marks_beyond_a_gap_in_the_page_are_not_yet_draws(fresh):
    sample, labels = fresh
    order = np.argsort(sample.rings)
    labels[order[[0, 1, 5, 9]]] = 1
    assert set(np.flatnonzero(sample.drawn(labels))) == set(order[:2])


def test_images_that_were_handed_out_keep_their_places(fresh):
    sample, labels = fresh
    before = np.argsort(sample.rings)
    after = np.argsort(sample.replanned(RATES[::-1], labels, 7, np.random.default_rng(1)).rings)
    assert after[:7].tolist() == before[:7].tolist() != after[7:14].tolist()


def test_draws_that_other_images_had_no_real_chance_in_do_not_count(fresh):
    sample, labels = fresh
    judge_next(sample, labels, 10)
    assert (
        replace(sample, rates=sample.rates * (np.arange(SIZE) % 2 + 1e-9)).draws_from_whole_pool(labels) == 0
    )
