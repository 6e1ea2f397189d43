"""The bounds and verdicts, against every possible labelling of small cases."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from judging.evaluation.measures import FAMILIES, measure, measures
from judging.evaluation.paired.bounds import narrowing
from judging.evaluation.paired.pair import Pair, reach
from judging.evaluation.paired.verdict import decide
from judging.evaluation.rankings import NOTHING, UNJUDGED

IMAGES, DEPTH = 6, 4
RISING = "map AP@3 map_min P@2 recall@3 F@3 relative_P@3 RR success@2 nDCG@3 ndcg rbp RBP ERR NS set_recall"
OTHERS = "Rprec bpref infAP mP@2 ANMRR ARR nDCG(judged_only=True)@2 nDCG(dcg='exp-log2')@3 P(rel=2)@3"


def paired(images, truth, topic, chosen, top):
    """`truth` is (topics, IMAGES + 1), with a column for the image 0 that ends a short ranking."""
    images = images[:, :, : reach(chosen, DEPTH)]
    counts = (truth[topic, 1:, None] == np.arange(top + 1)).sum(axis=1)
    labels = np.where(images, truth[topic[:, None], images], NOTHING)
    return Pair(images, labels, counts, topic, np.ones(len(topic), bool), np.zeros(len(topic), bool), DEPTH)


def labellings(pair, truth, top):
    _, query, _ = np.nonzero(pair.unjudged)
    missing = sorted(set(zip(pair.topic[query], pair.images[pair.unjudged], strict=True)))
    for grades in product(range(top + 1), repeat=len(missing)):
        filled = truth.copy()
        for place, grade in zip(missing, grades, strict=True):
            filled[place] = grade
        yield filled


def random_case(random, topic, top, missing):
    images = np.array([[random.permutation(IMAGES)[:DEPTH] + 1 for _ in topic] for _ in range(2)])
    for query in range(len(topic)):
        kind = random.integers(4)
        if kind == 0:  # a new top above the same tail
            images[1, query] = images[0, query, [1, 0, 2, 3]]
        elif kind == 1:
            images[random.integers(2), query, random.integers(DEPTH) :] = 0
    truth = random.integers(top + 1, size=(topic[-1] + 1, IMAGES + 1)) * (random.random(IMAGES + 1) < 0.6)
    truth[:, 1:].flat[random.choice(len(truth) * IMAGES, missing, replace=False)] = UNJUDGED
    return images, truth


def differences(pair, chosen):
    baseline, candidate = (pair.scores(chosen, labels, pair.grade_counts) for labels in pair.labels)
    return candidate - baseline


@pytest.mark.parametrize("name", f"{RISING} {OTHERS}".split())
def test_no_labelling_leaves_the_bounds_and_a_lone_querys_are_reached(name):
    chosen, random = measure(name), np.random.default_rng(0)
    for topic, top in [([0], 1), ([0], 2), ([0, 0], 1), ([0, 0, 1], 2)] * 6:
        images, truth = random_case(random, topic := np.array(topic), top, 5 - top)
        pair = paired(images, truth, topic, chosen, top)
        every = np.array(
            [
                differences(paired(images, one, topic, chosen, top), chosen)
                for one in labellings(pair, truth, top)
            ]
        )
        known = differences(pair, chosen)
        for low, high in narrowing(pair, chosen, known):
            assert not ((every < low - 1e-9) | (every > high + 1e-9)).any()
        if len(topic) == 1 and name != "ANMRR" and not np.isnan(known[0]):
            assert (low[0], high[0]) == pytest.approx((every.min(), every.max()))


@pytest.mark.parametrize("name", ["map", "nDCG@3", "P@2"])
def test_the_verdict_is_unjudged_just_when_labels_could_change_it(name):
    chosen, random, topic, seen = measure(name), np.random.default_rng(1), np.arange(9), set()
    for case in range(36):
        images, truth = random_case(random, topic, 1, 0)
        for query in topic[: random.integers(4, 10)]:
            images[case % 2, query] = np.argsort(-truth[query, 1:], kind="stable")[:DEPTH] + 1
        truth[random.integers(9, size=3), random.integers(1, IMAGES + 1, size=3)] = UNJUDGED
        pair, drop = paired(images, truth, topic, chosen, 1), case % 3 * 0.2
        possible = {
            decide(paired(images, one, topic, chosen, 1), chosen, drop).verdict
            for one in labellings(pair, truth, 1)
        }
        verdict = decide(pair, chosen, drop).verdict
        assert verdict == (possible.pop() if len(possible) == 1 else "unjudged")
        seen.add(verdict)
    assert seen == {"worse", "level", "better", "unjudged"}


@pytest.mark.parametrize("name", ["map", "nDCG@3", "bpref", "ANMRR"])
def test_identical_runs_are_level_without_any_label(name):
    chosen, topic = measure(name), np.arange(20)
    images = np.tile(np.arange(1, DEPTH + 1), (2, 20, 1))
    pair = paired(images, np.full((20, IMAGES + 1), UNJUDGED), topic, chosen, 1)
    assert decide(pair, chosen).verdict == "level"
    assert decide(replace(pair, scored=~pair.scored), chosen).verdict == "level"


def test_a_better_top_above_a_long_unjudged_tail_that_both_share_is_better():
    images = np.tile(np.arange(1, 101), (2, 20, 1))
    images[1, :, :2] = 2, 1
    labels = np.where(images > 2, UNJUDGED, images - 1)
    pair = Pair(
        images, labels, np.ones((20, 2), int), np.arange(20), np.ones(20, bool), np.zeros(20, bool), 100
    )
    assert [decide(pair, measure(name)).verdict for name in ("map", "ndcg", "RR")] == ["better"] * 3


def test_no_measure_depends_on_results_beyond_its_reach():
    topic, whole = np.arange(50), measure("map")
    images, truth = random_case(np.random.default_rng(2), topic, 2, 0)
    for chosen in measures(
        f"{one.names[0]}_2" for one in FAMILIES if one.parameter and one.parameter.name == "k"
    ):
        cut, uncut = (differences(paired(images, truth, topic, one, 2), chosen) for one in (chosen, whole))
        assert cut == pytest.approx(uncut, nan_ok=True), chosen.name
