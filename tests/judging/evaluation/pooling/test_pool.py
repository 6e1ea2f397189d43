import itertools
from dataclasses import replace

import numpy as np
import pytest
import pytrec_eval

from judging.evaluation.pooling.pool import UNJUDGED, Pool
from tests.judging.evaluation.pooling.studies import made_up


def test_scores_equal_pytrec_evals_with_own_images_and_relevant_labels_outside_the_pool():
    pool, truth = made_up(1)
    rankings = pool.rankings.copy()
    own = np.zeros((2, pool.size), bool)
    mine = next(image for image in np.flatnonzero(truth) if image not in rankings[:, 0])
    own[0, mine] = True
    rankings[0, 1, 9:] = -1
    qrels = {
        str(query): {str(image): int(truth[image]) for image in np.flatnonzero(~own[query])} | {"outside": 1}
        for query in range(2)
    }
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"map"})
    expected = []
    for run in rankings:
        scored = {
            str(q): {str(i): -float(rank) for rank, i in enumerate(row) if i >= 0}
            for q, row in enumerate(run)
        }
        expected.append(np.mean([one["map"] for one in evaluator.evaluate(scored).values()]))
    assert Pool(rankings, pool.size, 1, own).scores(truth) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(25))
def test_bounds_hold_however_the_unjudged_images_turn_out(seed):
    rng = np.random.default_rng(seed)
    pool, _ = made_up(seed, depth=4, images=14)
    absent = np.array([~np.isin(np.arange(pool.size), pool.rankings[:, query]) for query in range(2)])
    pool = replace(
        pool, relevant_elsewhere=rng.integers(0, 2, 2), own=absent & (rng.random(absent.shape) < 0.4)
    )
    labels = (rng.random(pool.size) < rng.random()).astype(np.int8)
    hidden = rng.choice(pool.size, 6, replace=False)
    outcomes = np.tile(labels, (64, 1))
    outcomes[:, hidden] = list(itertools.product([0, 1], repeat=6))
    assert np.array(pool.bounds(labels)) == pytest.approx(np.tile(pool.scores(labels == 1), (2, 1)))
    labels[hidden] = UNJUDGED
    low, high = pool.bounds(labels)
    scores = pool.scores(outcomes == 1)
    assert scores[-1] == pytest.approx(pool.scores(outcomes[-1] == 1), abs=1e-6)
    assert (low <= scores.min(axis=0) + 1e-6).all() and (scores.max(axis=0) <= high + 1e-6).all()
