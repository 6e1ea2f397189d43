from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score

from retrieval.engine.descriptors.projection import unit
from retrieval.engine.feedback import relevance, simulation, strategies
from retrieval.engine.feedback.marks import Marks
from retrieval.engine.search import Corpus, Search
from retrieval.engine.spaces import space_of
from tests.retrieval.engine.feedback.clusters import clusters


def precision(rows, relevant):
    return average_precision_score(relevant[rows], -np.arange(len(rows)))


def mean_gain(search, groups, pick, name="auto"):
    gains = []
    for row in np.flatnonzero(groups == 0)[:8]:
        others, query = replace(search, allowed=np.arange(len(groups)) != row), search.corpus.query([row])
        first = others.rank([query], 1000)[0].rows
        marked = pick(first, groups[first] == 0)
        refined = strategies.refine(
            others, query, Marks(marked, groups[marked] == 0), 1000, name
        ).ranking.rows
        assert sorted(refined) == sorted(np.setdiff1d(first, marked))
        gains.append(precision(refined, groups == 0) - precision(first[~np.isin(first, marked)], groups == 0))
    return np.mean(gains)


@pytest.mark.parametrize("name", strategies.STRATEGIES)
def test_every_strategy_improves_the_ranking_of_what_is_not_marked(name):
    assert mean_gain(*clusters(), lambda rows, _: rows[:20], name) > 0.05


@pytest.mark.parametrize(
    "pick",
    [
        pytest.param(lambda rows, hit: rows[hit][:1], id="one mark"),
        pytest.param(lambda rows, hit: rows[hit][:6], id="only relevant"),
        pytest.param(lambda rows, hit: rows[~hit][:6], id="only not relevant"),
        pytest.param(lambda rows, hit: np.r_[rows[hit][:30], rows[~hit][:150]], id="hundreds"),
    ],
)
def test_the_default_helps_whatever_the_marks(pick):
    assert mean_gain(*clusters(), pick) > 0


def other_layouts():
    search, groups = clusters(seen_by=["color"], width=64)
    dense = search.corpus.spaces["color"].matrix
    spaces = {
        "bits": space_of(np.packbits(dense > 0, axis=1)),
        "words": space_of(csr_array(unit(dense.clip(0.1) - 0.1))),
    }
    return Search(Corpus(search.corpus.ids, spaces), {"bits": 0.5, "words": 0.5}), groups


@pytest.mark.parametrize("name", ["rocchio", "classifier", "graph"])
def test_binary_and_sparse_descriptors_take_feedback_too(name):
    assert mean_gain(*other_layouts(), lambda rows, _: rows[:20], name) > 0


@pytest.mark.parametrize("name", strategies.STRATEGIES)
@pytest.mark.parametrize("left", [0, 1])
def test_marking_all_or_nearly_all_that_may_be_shown_leaves_the_rest(name, left):
    search, _ = clusters()
    few = replace(search, allowed=np.arange(240) < 2 + left)
    marks = Marks(np.arange(2), np.array([True, False]))
    assert (
        strategies.refine(few, search.corpus.query([9]), marks, 5, name).ranking.rows.tolist() == [2] * left
    )


def test_results_beyond_the_shortlist_follow_it(monkeypatch):
    search, groups = clusters()
    monkeypatch.setattr(strategies, "SHORTLIST", 50)
    marks, query = Marks(np.arange(10), groups[:10] == 0), search.corpus.query([20])
    short, long = (strategies.refine(search, query, marks, top).ranking.rows for top in (49, 200))
    assert (len(long), long[:49].tolist()) == (200, short.tolist())


def test_simulated_rounds_never_rank_an_image_that_was_marked():
    search, groups = clusters()
    played = simulation.rounds(search, search.corpus.query([0]), groups == groups[0], "auto", 7, 1000)
    for number, now in enumerate(islice(played, 4)):
        assert len(set(now.marks.rows)) == 7 * number
        assert set(now.refined) == set(now.unrefined) == set(range(240)) - set(now.marks.rows)


def test_models_recognise_their_groups_and_are_unsure_of_a_group_that_none_learned():
    search, groups = clusters(noise=0.6)
    seen, unseen = np.arange(140), np.arange(140, 240)
    training = replace(search, allowed=np.arange(240) < 140)
    models = [relevance.fit(training, [], Marks(seen, groups[seen] == group)) for group in range(3)]
    recognised = relevance.recognise(relevance.probabilities(models, search.corpus.query(unseen).vectors))
    assert np.mean(recognised == np.where(groups[unseen] == 3, relevance.UNSURE, groups[unseen])) > 0.9


def test_two_likely_categories_are_as_unsure_as_none():
    chances = np.array([[0.9, 0.9, 0.3, 0.1], [0.1, 0.8, 0.0, 0.6]])
    assert relevance.recognise(chances).tolist() == [0, relevance.UNSURE, relevance.UNSURE, 1]


@pytest.mark.parametrize("make", [clusters, other_layouts])
def test_a_model_draws_even_a_wrong_query_toward_its_topic(make):
    search, groups = make()
    model = relevance.fit(search, [], Marks(np.arange(60), groups[:60] == 0))
    wrong, unseen = search.corpus.query([np.flatnonzero(groups != 0)[0]]), np.arange(len(groups)) >= 60
    assert (
        precision(replace(search, allowed=unseen).rank([model.steer(wrong)], 1000)[0].rows, groups == 0) > 0.7
    )
