import itertools
from dataclasses import replace

import numpy as np
import pytest
import pytrec_eval

from judging.evaluation.measures import measure
from judging.evaluation.pooling.batches import batches_of
from judging.evaluation.pooling.bounds import bounds
from judging.evaluation.pooling.pool import UNJUDGED, Pool
from judging.evaluation.pooling.replay import full_scores
from judging.evaluation.pooling.targets import target_of
from tests.judging.evaluation.pooling.studies import made_up, unjudged

MEASURES = ["map", "map_cut_3", "ndcg", "ndcg_cut_3", "P_3", "P_20", "recall_3", "success_2", "recip_rank"]


@pytest.mark.parametrize("threshold", [1, 2])
@pytest.mark.parametrize("name", MEASURES)
def test_scores_equal_pytrec_evals_with_own_images_and_relevant_labels_outside_the_pool(name, threshold):
    pool, truth = made_up(1, top_grade=3)
    rankings = pool.rankings.copy()
    own = np.zeros((2, pool.size), bool)
    mine = next(image for image in np.flatnonzero(truth) if image not in rankings[:, 0])
    own[0, mine] = True
    rankings[0, 1, 9:] = -1
    qrels = {
        str(query): {str(image): int(truth[image]) for image in np.flatnonzero(~own[query])} | {"outside": 2}
        for query in range(2)
    }
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {name}, relevance_level=threshold)
    expected = []
    for run in rankings:
        scored = {
            str(q): {str(i): -float(rank) for rank, i in enumerate(row) if i >= 0}
            for q, row in enumerate(run)
        }
        expected.append(np.mean([one[name] for one in evaluator.evaluate(scored).values()]))
    larger, its_truth = made_up(2, depth=30)
    pools = [Pool(rankings, pool.size, np.array([[0, 1, 0]] * 2), own), larger]
    by_topic, _ = full_scores(pools, [truth, its_truth], target_of(measure(name), 3, threshold))
    assert by_topic[0] == pytest.approx(expected)


def test_options_set_the_gains_and_other_measures_have_no_estimate():
    assert target_of(measure("nDCG(dcg='exp-log2')@10"), 3).gains == (0, 1, 3, 7)
    assert target_of(measure("RR(rel=2)@10"), 3).gains == (0, 0, 1, 1)
    for name in ("bpref", "P(judged_only=True)@5", "P(rel=0)@5"):
        assert target_of(measure(name), 3) is None


@pytest.mark.parametrize("name", [*MEASURES, "AP_min@3"])
def test_bounds_hold_however_the_unjudged_images_turn_out(name):
    target, topics, outcomes = target_of(measure(name), 2), [], []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        pool, _ = made_up(seed, depth=4, images=14)
        absent = np.array([~np.isin(np.arange(pool.size), pool.rankings[:, query]) for query in range(2)])
        own = absent & (rng.random(absent.shape) < 0.4)
        pool = replace(pool, relevant_elsewhere=rng.integers(0, 2, 2), own=own)
        labels = rng.binomial(2, rng.random() ** 2, pool.size)
        hidden = rng.choice(pool.size, seed % 6, replace=False)
        labels[hidden] = UNJUDGED
        topics.append(replace(unjudged(pool), labels=labels))
        outcomes.append(np.tile(labels, (3 ** len(hidden), 1)))
        outcomes[-1][:, hidden] = list(itertools.product([0, 1, 2], repeat=len(hidden)))
    (batch,) = batches_of(topics, target)
    for at, low, high in zip(batch.places, *bounds(batch), strict=True):
        scores, _ = full_scores([topics[at].pool] * len(outcomes[at]), outcomes[at], target)
        assert (low <= scores.min(axis=0) + 1e-6).all() and (scores.max(axis=0) <= high + 1e-6).all()
        assert len(scores) > 1 or low == pytest.approx(high)
