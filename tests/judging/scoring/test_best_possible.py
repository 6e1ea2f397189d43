import numpy as np
import pytest
import pytrec_eval

from benchmarks import many_topics
from judging.evaluation.measures import FAMILIES, measure, measures
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of


@pytest.fixture
def state(owner):
    """Grades 0 to 3, relevant from 2. Queries have more relevant images than the depth, or fewer."""
    collection = many_topics.make_collection(200)
    study = many_topics.make_study(owner, 30, 4, 4, graded=True, judgments=False, collection=collection)
    return study_state_of(study)


@pytest.mark.parametrize("name", ["map", "P_5", "recall_5", "ndcg", "ndcg_cut_10", "recip_rank", "bpref"])
def test_the_best_possible_is_what_pytrec_eval_gives_a_perfect_ranking(state, name):
    qrels = {
        table.title: dict(zip(map(str, table.labelled), table.grades.tolist(), strict=True))
        for table in state.run_set.tables
    }
    perfect = {
        title: dict(sorted(one.items(), key=lambda pair: -pair[1])[:4]) for title, one in qrels.items()
    }
    scores = pytrec_eval.RelevanceEvaluator(qrels, {name}, relevance_level=2).evaluate(perfect)
    expected, scorecard = [scores[title][name] for title in qrels], Scorecard.of(state, measure(name))
    assert [scorecard.of_topic(at).best_possible() for at in range(30)] == pytest.approx(expected)
    assert scorecard.best_possible() == pytest.approx(np.mean(expected))


def test_no_run_beats_the_best_possible_on_any_measure(state):
    for family in FAMILIES:
        scorecard, sign = Scorecard.of(state, measures([family.names[0]])[0]), 2 * family.higher_is_better - 1
        assert (sign * (scorecard.best_possible() - scorecard.values) > -1e-9).all(), family.names
    assert Scorecard.of(state, measure("nDCG(gains={1:5})")).best_possible() is None


def test_a_tally_counts_from_the_threshold_and_keeps_unjudged_results_apart(owner):
    collection = many_topics.make_collection(200)
    study = many_topics.make_study(
        owner, 5, 2, judged=0.6, graded=True, judgments=False, collection=collection
    )
    scorecard = Scorecard.of(study_state_of(study))
    grades = np.array([table.grades_of(table.images[1]) for table in scorecard.run_set.tables])
    assert scorecard.tally(1) == ((grades >= 2).sum(), 50, (grades < 0).sum(), None)
    assert scorecard.tally(1).unjudged and scorecard.best_possible() is None
