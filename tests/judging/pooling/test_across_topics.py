"""A sample across many topics: what is planned, what the queue hands out, and what may be estimated."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from judging.evaluation.measures import measure
from judging.judgments import queue
from judging.judgments.recording import import_labels
from judging.pooling import budgets, planning
from judging.pooling.services import choose_strategy
from judging.scoring.models import Plan
from judging.scoring.run_sets import run_set_of
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import freeze, study_state_of
from judging.scoring.topic_order import order_of
from tests.builders import run_jobs
from tests.cbir_site.api.conftest import client_for
from tests.judging.pooling.sampled import answer, judge_in_turn, unjudged_study
from tests.judging.results.made_up import page

NDCG = measure("nDCG@10")


@pytest.mark.parametrize("strategy", ["assisted", "sampling"])
def test_a_small_budget_samples_some_topics_and_estimates_all(owner, owner_client, strategy):
    study, full = unjudged_study(owner, 90)
    choose_strategy(study, strategy, 5)
    run_jobs()
    begun = judge_in_turn(owner, study, full, pages=99)
    run_set = run_set_of(study)
    assert run_set.pool_judged == round(run_set.pool_size * 0.05) and Plan.objects.count() < 30
    assert begun == full.topic_ids[order_of(full)][: len(begun)].tolist() and len(begun) < 30

    scorecard, api, root = Scorecard.of(study_state_of(study)), client_for(owner), f"/api/studies/{study.pk}"
    limits, truth = scorecard.limits, full.overall(NDCG)
    assert limits.kind == "interval" and not np.isnan(scorecard.per_topic).any()
    # Twice the interval, so that chance does not fail it.
    assert (np.abs(scorecard.values - truth) < limits.high - limits.low).all()
    low, high = scorecard.comparison.interval
    assert (low < limits.low).all() and (limits.high < high).all()
    text = page(owner_client, "results", study)
    assert f"estimated from what the others show: {90 - len(begun)} queries" in text
    assert "left out of the scores" not in text
    assert "the difference will be" in page(owner_client, "results-compare", study)
    [*_, test] = api.get(f"{root}/significance").json()["tests"]
    assert {run["better_on"] for run in test["runs"]} == {None}
    tags = api.get(f"{root}/scores/tags").json()
    for tag in tags["tags"]:
        assert all(tag["low"][run] <= score <= tag["high"][run] for run, score in tag["scores"].items())
    snapshot = {"snapshot": freeze(study, "now", owner).pk}
    assert api.get(f"{root}/scores/tags", snapshot).json() == tags
    assert api.get(f"{root}/scores", snapshot).json() == api.get(f"{root}/scores").json()


def test_topics_that_somebody_picked_do_not_speak_for_the_others(owner, owner_client):
    study, full = unjudged_study(owner, 40)
    choose_strategy(study, "assisted")
    run_jobs()
    easiest = np.argsort(-full.per_topic(NDCG).mean(axis=0))[:14]
    for topic in full.part(easiest).topics:
        answer(owner, full, topic, queue.page_for(owner, topic)["page"])
    scorecard = Scorecard.of(study_state_of(study))
    assert set(np.flatnonzero(scorecard.scored_topics)) == set(easiest)
    assert "judging has not begun in 26 queries" in page(owner_client, "pooling", study)


def test_imported_positives_are_no_sample_wherever_they_fall_in_the_order(owner):
    study, _ = unjudged_study(owner, 24)
    choose_strategy(study, "full")
    run_jobs()
    for topic in study.topics.all():
        order = topic.items.filter(pooled=True).order_by("priority").values_list("image", flat=True)
        import_labels(topic, dict.fromkeys(order[:8], 3), "a file")
    for _ in range(2):
        scorecard = Scorecard.of(study_state_of(study))
        assert scorecard.limits.kind == "bounds"
        assert scorecard.values == pytest.approx(run_set_of(study).overall(NDCG))
        planning.queue_planning(study)
        run_jobs()


def test_an_interval_that_is_behind_the_labels_still_holds_its_estimate(owner):
    study, full = unjudged_study(owner, 70)
    choose_strategy(study, "assisted", 10)
    run_jobs()
    judge_in_turn(owner, study, full, pages=99)
    for topic in study.topics.all()[:60]:
        import_labels(
            topic, dict.fromkeys(topic.items.filter(grade=None).values_list("image", flat=True), 0), "a"
        )
    scorecard = Scorecard.of(study_state_of(study))
    assert scorecard.outlook.behind and scorecard.kind == "interval"
    assert (scorecard.limits.low <= scorecard.values).all() and (
        scorecard.values <= scorecard.limits.high
    ).all()


def test_planning_takes_no_query_for_each_topic_and_plans_only_what_is_next(owner, monkeypatch):
    for module in (budgets, planning):
        monkeypatch.setattr(module, "UPCOMING", 30)

    def queries(topics):
        study, _ = unjudged_study(owner, topics)
        run_jobs()
        Plan.objects.all().delete()
        choose_strategy(study, "assisted")
        with CaptureQueriesContext(connection) as captured:
            run_jobs()
        assert Plan.objects.count() == study.turns.count() == 30
        return len(captured)

    assert queries(70) == queries(140)


def test_an_owner_chooses_a_measure_that_has_estimates(owner, owner_client):
    study, full = unjudged_study(owner, 4)
    address, fields = reverse("pooling", args=[study.pk]), {"strategy": "assisted", "budget_percent": 100}
    assert "bpref has no estimate" in owner_client.post(address, fields | {"measure": "bpref"}).text
    owner_client.post(address, fields | {"measure": "P@5"})
    run_jobs()
    assert len(set(judge_in_turn(owner, study, full, pages=4))) == 4 and run_set_of(study).pool_judged == 24
    assert "Estimated P@5 with 95% intervals" in page(owner_client, "results-statistics", study)
    api, scores = client_for(owner), f"/api/studies/{study.pk}/scores"
    for name in ("nDCG@10", "R@10", "Success@1", "MRR", "MAP"):
        assert api.get(scores, {"measure": name}).json()["limits"] == "interval", name
    bounded = api.get(scores, {"measure": "ERR@10"}).json()
    assert bounded["limits"] == "bounds"
    for run, truth in zip(bounded["runs"], full.overall(measure("ERR@10")), strict=True):
        assert run["low"] <= truth <= run["high"]
