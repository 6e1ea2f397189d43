"""Plain counts of results and of wins, which must not say less or more than the scores do."""

from judging.judgments.recording import import_labels
from judging.pooling.services import choose_strategy
from tests.builders import run_jobs
from tests.judging.pooling.sampled import judge_in_turn, unjudged_study
from tests.judging.results.made_up import fetch, judged_study, page, rows, words


def test_rankings_of_the_whole_collection_are_told_apart_by_their_top(collection, owner, owner_client):
    """A query has 7 relevant pictures, of which 4 are in the top 10 after 6 misses."""
    study = judged_study(collection, owner, runs=[("good", 0), ("poor", 6)], depth=101)
    text = words(page(owner_client, "results", study))
    assert "Relevant in top 10" in text and "good 42 of 60" in text and "poor 24 of 60" in text
    assert text.count("14 of 20 top-10 results were relevant") == 3


def test_wins_are_not_counted_from_estimates(owner, owner_client):
    study, full = unjudged_study(owner, 4)
    choose_strategy(study, "assisted")
    run_jobs()
    judge_in_turn(owner, study, full, pages=4)
    text = page(owner_client, "results-compare", study)
    assert "the difference will be" in text and "better on" not in text
    first = rows(fetch(owner_client, "results-significance", study, download="baseline.csv"))[0]
    assert "Difference" in first and "Better on" not in first


def test_labels_that_list_only_the_relevant_lead_to_exact_scores(owner, owner_client):
    study, _ = unjudged_study(owner, 4)
    for topic in study.topics.all():
        import_labels(topic, {topic.items.earliest("image").image_id: True}, "positives")
    assert "import them again and say so" in page(owner_client, "results", study)
