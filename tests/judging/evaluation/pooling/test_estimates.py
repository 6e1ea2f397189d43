from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kendalltau

from judging.evaluation.pooling.classifier import guess
from judging.evaluation.pooling.curves import Curves, share_needed, trace
from judging.evaluation.pooling.estimates import estimate
from judging.evaluation.pooling.planning import plan, turns_of
from judging.evaluation.pooling.pool import Pool
from judging.evaluation.pooling.replay import full_scores, kendall_tau, replay
from judging.evaluation.pooling.stopping import margin
from judging.evaluation.pooling.strategies import STRATEGIES
from tests.judging.evaluation.pooling.studies import made_up, made_up_study, unjudged


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_closes_on_the_exact_value(name):
    pools, truth = made_up_study(0)
    early, late, done = (look.estimates for look in replay(STRATEGIES[name], pools, truth, [0.3, 0.9, 1]))
    assert early.mean.kind == ("interval" if STRATEGIES[name].random else "bounds")
    assert (late.mean.high - late.mean.low < (early.mean.high - early.mean.low) / 2).all()
    for values in (done.mean.estimate, done.mean.low, done.mean.high):
        assert values == pytest.approx(full_scores(pools, truth)[1])
    assert done.mean.kind == "exact" and done.lead.settled


@pytest.mark.parametrize("name", ["full", "sampling", "assisted"])
def test_intervals_cover_even_when_the_classifier_sees_only_what_flatters_one_run(name):
    traces = []
    for seed in range(25):
        pools, truth = made_up_study(seed)
        pools = [replace(pool, looks=30 * pool.exposure[2:].T) for pool in pools]
        traces.append(trace(STRATEGIES[name], pools, truth, [0.3], seed))
    mean = Curves.mean(traces)
    assert mean.coverage >= 0.9 and abs(mean.bias) < 0.015 and mean.width < 0.2


def test_marking_only_relevant_images_on_other_pages_keeps_the_intervals_valid():
    covered = []
    for seed in range(25):
        rng, (pools, truth) = np.random.default_rng(seed), made_up_study(seed)
        topics = [unjudged(pool) for pool in pools]
        for _ in range(2):
            for at, (topic, relevant) in enumerate(zip(topics, truth, strict=True)):
                new = plan(STRATEGIES["sampling"], topic, None, rng)
                topic.labels[new.order[:9]] = relevant[new.order[:9]]
                topic.labels[relevant & (topic.pool.exposure[2] > 0)] = 1
                topics[at] = replace(topic, sample=new.sample)
        mean, (_, full) = estimate(topics).mean, full_scores(pools, truth)
        covered.append((mean.low <= full) & (full <= mean.high))
    assert np.mean(covered) >= 0.9, np.mean(covered, axis=0)


def test_an_image_that_nobody_could_judge_keeps_the_limits_apart():
    pool, truth = made_up(2)
    top = np.arange(pool.size) == pool.rankings[0, 0, 0]
    topic = replace(unjudged(pool), labels=(truth & ~top).astype(np.int8), undecided=top)
    mean = estimate([topic]).mean
    assert mean.kind == "bounds"
    low, high = (full_scores([pool], [labels])[1][0] for labels in (truth & ~top, truth | top))
    assert mean.low[0] <= low + 1e-9 < high <= mean.high[0] + 1e-9


def test_a_guess_does_not_rest_on_the_images_own_label():
    pool, truth = made_up(3)
    chances = []
    for label in (0, 1, -1):
        topic = unjudged(pool)
        sample = plan(STRATEGIES["full"], topic, None, np.random.default_rng(0)).sample
        drawn = np.argsort(sample.rings)[:30]
        topic.labels[drawn] = truth[drawn]
        topic.labels[drawn[-1]] = label
        chances.append(guess([replace(topic, sample=sample)])[0].chance[drawn[-1]])
    assert np.ptp(chances) < 0.02


@pytest.mark.parametrize("name", STRATEGIES)
def test_empty_pools_one_run_twin_runs_and_nothing_relevant_are_all_replayed(name):
    pool, truth = made_up(4, skills=[1], queries=1)
    for runs in (1, 2):
        pools = [Pool(np.full((runs, 1, 1), -1), 0), *[replace(pool, rankings=pool.rankings[[0] * runs])] * 2]
        for look in replay(STRATEGIES[name], pools, [truth[:0], truth, truth & False], [0.01, 0.5, 1]):
            mean, lead = look.estimates.mean, look.estimates.lead
            assert ((mean.low >= 0) & (mean.low <= mean.estimate) & (mean.estimate <= mean.high)).all()
            assert not (lead and lead.settled)


def test_depth_order_takes_every_first_result_before_any_second():
    pool = Pool(np.array([[[0, 1, 2]], [[3, 0, 4]]]), 5)
    order = plan(STRATEGIES["depth"], unjudged(pool), None, np.random.default_rng(0)).order
    assert (set(order[:2]), order[2], set(order[3:])) == ({0, 3}, 1, {2, 4})


def test_maxmean_follows_the_run_that_has_paid_off():
    topic = unjudged(Pool(np.array([[[0, 1, 2]], [[3, 4, 5]]]), 6))
    topic.labels[[0, 3]] = 0, 1
    assert plan(STRATEGIES["maxmean"], topic, None, np.random.default_rng(0)).order.tolist() == [4, 5, 1, 2]


def test_the_stopping_margin_holds_at_a_thousand_looks_where_a_plain_interval_fails():
    count = np.arange(1, 1001)
    means = np.abs(np.random.default_rng(0).normal(0, 0.2, (500, 1000)).cumsum(axis=1) / count)
    error = 0.2 / np.sqrt(count)
    assert (means > margin(error, 0.05)).any(axis=1).mean() <= 0.05
    assert (means > 1.96 * error).any(axis=1).mean() > 0.4


def test_a_clear_leader_is_settled_before_the_end():
    pools, truth = made_up_study(5, skills=(3, 0.5, 0))
    (look,) = replay(STRATEGIES["assisted"], pools, truth, [0.3])
    lead, (_, full) = look.estimates.lead, full_scores(pools, truth)
    assert lead.settled and lead.leader == 0 and lead.low <= full[0] - full[lead.rival] <= lead.high


def test_tau_equals_scipys_with_ties():
    first, second = np.random.default_rng(0).integers(0, 5, (2, 12)) / 5
    assert kendall_tau(first, second) == pytest.approx(kendalltau(first, second).statistic)


def test_the_share_needed_is_where_tau_stays_good():
    assert share_needed([0.1, 0.2, 0.3], [0.95, 0.8, 1]) == pytest.approx(0.25)
    assert share_needed([0.1, 0.2], [0.95, 0.8]) is None


def test_a_topic_that_is_far_ahead_waits_for_the_others():
    pools, truth = made_up_study(6, topics=3)
    topics = [unjudged(pool) for pool in pools]
    first = plan(STRATEGIES["full"], topics[0], None, np.random.default_rng(0))
    topics[0] = replace(topics[0], sample=first.sample)
    topics[0].labels[first.order[:30]] = truth[0][first.order[:30]]
    assert 0 not in turns_of(topics, guess(topics))[:20]
