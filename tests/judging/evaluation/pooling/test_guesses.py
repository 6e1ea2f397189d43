from dataclasses import replace

import numpy as np
import pytest

from judging.evaluation.measures import measure
from judging.evaluation.pooling.curves import Curves, trace
from judging.evaluation.pooling.estimates import estimate
from judging.evaluation.pooling.planning import plan
from judging.evaluation.pooling.replay import full_scores, replay
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.evaluation.pooling.targets import target_of
from tests.judging.evaluation.pooling.studies import made_up_study, unjudged

ASSISTED = STRATEGIES["assisted"]
NDCG = target_of(measure("nDCG@10"), 3)


def traced(guesser, target=NDCG):
    traces = []
    for seed in range(12):
        rng, (pools, truth) = np.random.default_rng(seed), made_up_study(seed, 12, queries=1, top_grade=3)
        pools = [
            replace(pool, guesses=guesser(pool, one, rng)) for pool, one in zip(pools, truth, strict=True)
        ]
        traces.append(trace(ASSISTED, pools, truth, [0.15], seed, target=target))
    return Curves.mean(traces)


def generous(pool, grades, rng):
    return np.where(rng.random(pool.size) < 0.1, np.nan, grades + 1 + rng.normal(0, 0.4, pool.size))


def test_good_guesses_narrow_the_intervals_and_useless_ones_cost_little():
    blind, good = traced(lambda *_: None), traced(generous)
    shuffled = traced(lambda _, grades, rng: rng.permutation(grades))
    assert good.width < 0.8 * blind.width and shuffled.width < 1.1 * blind.width
    assert min(one.coverage for one in (blind, good, shuffled)) >= 0.9 and abs(good.bias) < 0.02


def test_guesses_that_flatter_one_run_keep_the_intervals_valid():
    flattered = traced(lambda pool, grades, _: np.where(pool.exposure[2] > 0, 3, grades))
    assert flattered.coverage >= 0.9 and not flattered.stopped_wrongly


@pytest.mark.parametrize("name", ["P@5", "recall@10", "success@1", "recip_rank"])
def test_other_measures_have_valid_intervals(name):
    assert traced(generous, target_of(measure(name), 3, 2)).coverage >= 0.9


@pytest.mark.parametrize("value", [np.nan, 2.0])
def test_guesses_that_say_nothing_change_nothing(value):
    pools, truth = made_up_study(0, top_grade=3)
    same = [replace(pool, guesses=np.full(pool.size, value)) for pool in pools]
    first, second = (
        next(replay(ASSISTED, one, truth, [0.2], target=NDCG)).estimates for one in (pools, same)
    )
    assert first.mean.estimate == pytest.approx(second.mean.estimate)


def test_guesses_for_the_unjudged_images_alone_are_not_taken_at_their_word():
    rng, (pools, truth) = np.random.default_rng(0), made_up_study(0, top_grade=3)
    topics, flattered = [], []
    for pool, grades in zip(pools, truth, strict=True):
        made = plan(STRATEGIES["sampling"], topic := unjudged(pool), None, rng)
        topic.labels[made.order[:8]] = grades[made.order[:8]]
        topics.append(replace(topic, sample=made.sample))
        guesses = np.where(topic.labels < 0, 3 * (pool.exposure[2] > 0), np.nan)
        flattered.append(replace(topics[-1], pool=replace(pool, guesses=guesses)))
    without, found = (estimate(one, target=NDCG).mean for one in (topics, flattered))
    assert found.kind == "interval" and found.estimate == pytest.approx(without.estimate)


def test_topics_without_labels_borrow_from_the_others_by_set_and_by_pair():
    pools, truth = made_up_study(1, 600, queries=1, depth=10, images=60, top_grade=3)
    (look,) = replay(ASSISTED, pools, truth, [0.04], target=NDCG)
    found, (by_topic, full) = look.estimates, full_scores(pools, truth, NDCG)
    assert look.judged < len(pools) and {topic.kind for topic in found.topics} == {"interval"}
    assert (found.mean.low < full).all() and (full < found.mean.high).all()
    assert (found.mean.high - found.mean.low < 0.25).all()

    tagged = found.over(np.arange(100))
    assert tagged.estimate == pytest.approx(np.hstack(found.queries[:100]).mean(axis=1))
    assert (tagged.low < by_topic[:100].mean(axis=0)).all() and (
        by_topic[:100].mean(axis=0) < tagged.high
    ).all()
    gap, low, high = found.difference(0, 2)
    assert gap == pytest.approx(found.mean.estimate[0] - found.mean.estimate[2])
    assert 0 < low < full[0] - full[2] < high


def test_imported_labels_that_happen_to_lead_a_draw_are_no_sample():
    rng, (pools, truth) = np.random.default_rng(0), made_up_study(2, 100, skills=(1, 0))
    topics = [unjudged(pool) for pool in pools]
    topics = [replace(topic, sample=plan(STRATEGIES["full"], topic, None, rng).sample) for topic in topics]
    for topic, relevant in zip(topics, truth, strict=True):
        topic.labels[relevant] = 1
    assert sum(topic.sample.drawn(topic.labels).any() for topic in topics) > 10
    assert [topic.kind for topic in estimate(topics).topics].count("interval") < 3


def test_twin_runs_are_level_and_close_ones_say_how_much_more_they_need():
    pools, truth = made_up_study(3, skills=(1.2, 1.2))
    twins = [replace(pool, rankings=pool.rankings[[0, 0]]) for pool in pools]
    lead = next(replay(ASSISTED, twins, truth, [0.2])).estimates.lead
    assert lead.level and lead.decided and lead.more == 0
    (look,) = replay(ASSISTED, pools, truth, [0.2])
    assert not look.estimates.lead.decided
    assert 0 < look.estimates.lead.more <= sum(pool.size for pool in pools) - look.judged
