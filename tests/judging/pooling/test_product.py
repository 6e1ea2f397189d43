import json
import re

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from judging.evaluation.measures import measure
from judging.evaluation.pooling.replay import full_scores
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.judgments import queue
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import Mark, import_labels, record, record_blind
from judging.pooling import services
from judging.pooling.reuse import reuse_of
from judging.runs.services import queue_runs
from judging.scoring import estimating
from judging.scoring.models import KeptEstimates
from judging.scoring.pool_state import states_of
from judging.scoring.run_sets import run_set_of
from judging.scoring.scorecards import MAP
from judging.setup.members import set_role
from judging.setup.services import change_settings
from tests.builders import label_by_folder, make_collection, make_study, picture_folder, run_jobs
from tests.cbir_site.api.conftest import client_for


@pytest.fixture
def study(owner, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 6)
    collection = make_collection(picture_folder(tmp_path / "pictures", each=16), owner)
    study = make_study(collection, owner, depth=12)
    run_jobs()  # the first plan follows the runs
    return study


def answer(user, topic, page):
    verdicts = {True: "relevant", False: "not_relevant"}
    record_blind(user, [(tile.token, Mark(verdicts[tile.item.image.folder == topic.title])) for tile in page])


def judge(study, user, pages=100):
    for topic in study.topics.all():
        for _ in range(pages):
            if not (page := queue.next_page(user, topic)):
                break
            answer(user, topic, page)
            run_jobs()


def choose(study, strategy, budget=100):
    services.choose_strategy(study, strategy, budget)
    run_jobs()


def outlook_of(run_set):
    return estimating.outlook_of(run_set, MAP)


def page_text(client, name, study, *args):
    response = client.get(reverse(name, args=[study.pk, *args]))
    assert response.status_code == 200
    return response.content.decode()


@pytest.mark.parametrize("name", STRATEGIES)
def test_results_show_limits_that_close_on_the_exact_map(study, owner, owner_client, name):
    choose(study, name)
    judge(study, owner, pages=1)
    early = outlook_of(run_set_of(study)).estimates.mean
    text = page_text(owner_client, "results-statistics", study)
    assert ("an estimated MAP of" in text) == STRATEGIES[name].random == (early.kind == "interval")
    assert "Uncertainty from unjudged pictures" in text
    assert ("Uncertainty across queries and topics" in text) == ("No run can be named" not in text)
    of_topic = owner_client.get(
        reverse("results-statistics", args=[study.pk]), {"topic": study.topics.first().pk}
    )
    assert "Uncertainty from unjudged" in of_topic.text

    judge(study, owner)
    run_set = run_set_of(study)
    exact = run_set.overall(measure("map"))
    assert outlook_of(run_set) is None and "unjudged pictures" not in page_text(
        owner_client, "results-statistics", study
    )
    topics = [state.progress for state in states_of(run_set)]
    by_topic, _ = full_scores([one.pool for one in topics], [one.labels for one in topics])
    assert by_topic == pytest.approx(run_set.per_topic(measure("map")).T)
    if early.kind == "bounds":
        assert (early.low <= exact + 1e-9).all() and (exact <= early.high + 1e-9).all()


def test_the_queue_ends_at_the_budget_and_guesses_never_become_labels(study, owner, owner_client):
    owner_client.post(reverse("pooling", args=[study.pk]), {"strategy": "assisted", "budget_percent": 40})
    run_jobs()
    for _ in range(4):
        judge(study, owner)
    run_set = run_set_of(study)
    assert run_set.pool_judged == round(0.4 * run_set.pool_size) == Judgment.objects.count()
    assert all(state.progress.pool.looks is not None for state in states_of(run_set))
    assert "The budget of 40% is spent" in page_text(owner_client, "pooling", study)
    choose(study, "assisted", 100)
    judge(study, owner)
    assert not run_set_of(study).provisional


def test_a_page_that_was_handed_out_still_counts_as_drawn_after_a_new_plan(study, owner):
    topic = study.topics.first()
    page = queue.next_page(owner, topic)
    choose(study, "assisted")
    answer(owner, topic, page)
    progress = states_of(run_set_of(study))[0].progress
    assert progress.sample.drawn(progress.labels).sum() == len(page)


def test_cannot_judge_does_not_hold_up_the_draws(study, owner):
    topic = study.topics.first()
    first, *rest = sorted(queue.next_page(owner, topic), key=lambda tile: tile.item.priority)
    record_blind(owner, [(first.token, Mark("cannot_judge"))])
    answer(owner, topic, rest)
    outlook = outlook_of(run_set_of(study))
    assert outlook.estimates.mean.kind == "interval" and outlook.unstarted == 2


def test_labels_that_were_not_drawn_give_bounds(study, owner, owner_client):
    for topic in study.topics.all():
        mine = topic.items.filter(pooled=True, image__name__startswith=topic.title).values_list(
            "image", flat=True
        )
        import_labels(topic, dict.fromkeys(mine[:5], True), "a file")
        record(topic, [(mine[5], Mark("relevant"))], owner)
    run_jobs()
    text = page_text(owner_client, "results-statistics", study)
    assert "Provisional MAP with bounds" in text and "estimated MAP" not in text


def test_a_late_run_gets_bounds_then_a_top_up_beyond_the_budget(study, owner, owner_client):
    choose(study, "sampling", 30)
    judge(study, owner)
    (late,) = queue_runs(study, ["shape"], owner)
    run_jobs()
    assert outlook_of(run_set_of(study)).estimates.mean.kind == "bounds"
    assert "Top up" in page_text(owner_client, "pooling-reusability", study)
    owner_client.post(reverse("pooling-top-up", args=[study.pk, late.pk]))
    run_jobs()
    judge(study, owner)
    run_set = run_set_of(study)
    assert {row.run: row.unjudged for row in reuse_of(run_set)}[late] == 0


def test_a_large_study_is_estimated_by_the_job_to_the_same_figures(study, owner, monkeypatch):
    judge(study, owner, pages=1)
    at_once = outlook_of(run_set_of(study)).estimates
    monkeypatch.setattr(estimating, "MOST_RESULTS_WHILE_WAITING", 0)
    choose(study, "full")
    run_jobs()
    revisions = list(study.topics.values_list("revision"))
    run_jobs()
    assert KeptEstimates.objects.count() == 1 and list(study.topics.values_list("revision")) == revisions
    kept = outlook_of(run_set_of(study)).estimates
    assert np.array_equal(kept.mean.high, at_once.mean.high) and kept.lead == at_once.lead


def test_the_replay_page_charts_tau_for_every_strategy_and_changes_no_label(study, owner_client):
    assert "Nothing to replay yet" in page_text(owner_client, "pooling-replay", study)
    label_by_folder(study)
    labels = list(PoolItem.objects.order_by("pk").values_list("label"))
    owner_client.post(reverse("pooling-replay", args=[study.pk]), {"repeats": 1})
    run_jobs()
    drawn = re.search(
        r'id="tau-overall".*?data-figure="(.*?)"', page_text(owner_client, "pooling-replay", study)
    )
    traces = json.loads(drawn[1].replace("&quot;", '"'))["data"]
    assert {trace["name"]: trace["y"][-1] for trace in traces} == {
        one.title: 1 for one in STRATEGIES.values()
    }
    assert list(PoolItem.objects.order_by("pk").values_list("label")) == labels


@pytest.mark.parametrize(("role", "readable"), [("researcher", True), ("assessor", False)])
def test_only_owners_choose_the_strategy_and_assessors_see_no_pooling_page(study, client, role, readable):
    set_role(study, user := User.objects.create_user(f"{role}-1"), role)
    client.force_login(user)
    for name in ("pooling", "pooling-reusability", "pooling-replay"):
        assert (client.get(reverse(name, args=[study.pk])).status_code == 200) == readable
    posted = client.post(reverse("pooling", args=[study.pk]), {"strategy": "depth", "budget_percent": 5})
    assert posted.status_code in (403, 404)


def test_the_api_gives_the_estimates_that_the_page_shows(study, owner, owner_client):
    judge(study, owner, pages=1)
    api, address = client_for(owner), f"/api/studies/{study.pk}/scores"
    scores = api.get(address).json()
    best = max(scores["runs"], key=lambda run: run["score"])
    told = f"estimated MAP of {best['score']:.3f} (95% interval {best['low']:.3f} to {best['high']:.3f})"
    assert scores["limits"] == "interval" and told in page_text(owner_client, "results-statistics", study)
    assert best["score"] == pytest.approx(np.mean(list(best["topics"].values())))
    assert [run["on_labels"] for run in scores["runs"]] == run_set_of(study).overall(measure("map")).tolist()
    judge(study, owner)
    scores = api.get(address).json()
    assert scores["limits"] is None and all(run["score"] == run["on_labels"] for run in scores["runs"])


def test_a_second_assessor_who_is_added_after_the_budget_is_spent_sees_what_the_first_saw(study, owner):
    choose(study, "sampling", 60)
    judge(study, owner)
    change_settings(study, assessors_per_image=2)
    run_jobs()
    judge(study, second := User.objects.create_superuser("assessor-2"))
    assert set(second.judgments.values_list("item")) == set(owner.judgments.values_list("item"))


def test_a_large_studys_kept_estimates_say_so_when_their_labels_are_gone(study, owner, monkeypatch):
    monkeypatch.setattr(estimating, "MOST_RESULTS_WHILE_WAITING", 0)
    judge(study, owner, pages=1)
    topic = study.topics.first()
    record(topic, [(topic.items.exclude(label=None).first().image_id, Mark("undone"))], owner)
    assert outlook_of(run_set_of(study)).behind == 1
