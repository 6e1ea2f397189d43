import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from retrieval.engine.feedback import holdout, triangle, weights
from retrieval.engine.feedback.evidence import Evidence
from retrieval.engine.search import Search
from tests.retrieval.engine.feedback.clusters import EQUAL, NAMES, clusters, evidence_of


def folds_for(groups, seed=0):
    return np.random.default_rng(seed).integers(holdout.FOLDS, size=len(groups))


def test_precision_in_a_fold_is_scikit_learns_on_those_images_without_the_example_itself():
    search, groups = clusters()
    found, kept, mix = evidence_of(search, groups == 0), folds_for(groups) > 0, np.array([0.5, 0.2, 0.3])
    expected = []
    for item, similarities in zip(found.examples, found.similarities.swapaxes(0, 1), strict=True):
        others = kept & (np.arange(len(groups)) != item)
        if kept[item]:
            expected.append(average_precision_score(found.relevant[others], (mix @ similarities)[others]))
    assert found.precision(mix[None], kept[None])[0, 0] == pytest.approx(np.mean(expected), abs=1e-5)
    alone = found.among(kept).precision(mix[None], np.ones((1, kept.sum())))
    assert alone[0, 0] == pytest.approx(np.mean(expected), abs=1e-5)


def test_a_descriptor_that_ties_everything_does_not_gain_from_the_order_of_the_labels():
    relevant = np.arange(200) < 50
    found = Evidence(np.zeros((1, 1, 200), np.float32), relevant, np.array([200]))
    assert found.precision(np.ones((1, 1)), np.ones((1, 201)))[0, 0] < 0.4


@pytest.mark.parametrize("default", [[1.0], [0.9, 0.1], [0.45, 0.4, 0.15], [0.1] * 10])
@pytest.mark.parametrize("relevant", [[], [True] * 5, [False] * 5])
def test_without_both_verdicts_the_weights_are_the_default(default, relevant):
    similarities = np.random.default_rng(0).random((len(default), 1, len(relevant)), np.float32)
    found = Evidence(similarities, np.array(relevant, bool), np.array([len(relevant)]))
    assert weights.learn(found, np.array(default)) == pytest.approx(default, abs=1e-5)


def test_more_labels_move_the_weights_further_and_narrow_their_range():
    search, groups = clusters()
    few, many = (
        weights.estimate(evidence_of(search, groups == 1, rows=np.arange(count)), EQUAL) for count in (8, 240)
    )
    assert 1 / 3 < few.weights[1] < 0.5 < 0.65 < many.weights[1]
    assert (many.high - many.low).sum() < (few.high - few.low).sum()
    assert many.weights.sum() == pytest.approx(1)


def compared(search, groups, seed=0):
    topics = [evidence_of(search, groups == group, 24) for group in range(3)]
    return holdout.overall(holdout.compare(topics, [folds_for(groups, seed)] * 3, EQUAL))


def test_topics_that_need_different_weights_beat_the_single_set():
    assert compared(*clusters()).over_single.low > 0.05


def test_topics_that_need_the_same_weights_beat_equal_weights_but_not_the_single_set():
    outcome = compared(*clusters(seen_by=["texture"] * 3))
    assert outcome.over_equal.low > 0.05
    assert outcome.over_single.low < 0


def test_with_shuffled_labels_the_gain_is_not_significant_unless_the_test_images_leak(monkeypatch):
    # Without shrinkage the weights fit whatever noise they are shown, so a leak cannot hide.
    monkeypatch.setattr(weights, "SHARPNESS", 1000.0)
    search, groups = clusters(each=16)
    shuffles = [np.random.default_rng(seed).permutation(groups) for seed in range(8)]

    def gain():
        return holdout.overall(
            [compared(search, labels, seed) for seed, labels in enumerate(shuffles)]
        ).over_equal

    assert gain().low < 0
    honest = holdout.learn_all
    monkeypatch.setattr(
        holdout, "learn_all", lambda topics, counts, default: honest(topics, [1 - c for c in counts], default)
    )
    assert gain().low > 0


def test_a_folds_own_labels_have_no_say_in_the_weights_that_it_is_scored_with(monkeypatch):
    search, groups = clusters()
    folds, scored = folds_for(groups), []
    monkeypatch.setattr(
        holdout, "score", lambda topic, held_out, own, single, random: scored.append((own, single))
    )
    true = evidence_of(search, groups == 0)
    flipped = Evidence(true.similarities, true.relevant ^ (folds == 2), true.examples)
    for topic in (true, flipped):
        holdout.compare([topic], [folds], EQUAL)
    for before, after in zip(*scored, strict=True):
        assert before[2] == pytest.approx(after[2])
        assert before[0] != pytest.approx(after[0])


@pytest.mark.parametrize("depth", [3, 300])
def test_each_cell_of_the_triangle_holds_what_a_search_with_its_mix_finds(depth):
    search, _ = clusters()
    query, allowed = search.corpus.query([0]), np.arange(240) != 0
    found = triangle.best(search, query, np.array([1]), depth)
    for mix, images in zip(weights.mixes(3), found, strict=True):
        rows = Search(search.corpus, dict(zip(NAMES, mix, strict=True)), allowed).rank([query], depth)[0].rows
        assert set(images) - {0} == set(search.corpus.ids[rows])


def test_a_few_pooled_mixes_cover_the_whole_triangle():
    search, _ = clusters()
    images = triangle.best(search, search.corpus.query([0]), np.array([1]), 20)[:, None]
    chosen = triangle.cover([triangle.Gaps(images, images > 0)], 0.3)
    assert len(chosen) < 10
    assert np.isin(images, images[chosen]).mean(axis=(1, 2)).min() >= 0.7
