import pytest

from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from cbir_site import demo
from cbir_site.demo import coins, photos, shop
from judging.evaluation.regions.protocol import Protocol
from judging.judgments.recording import import_labels
from judging.regions import region_sets
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.studies.models import Study
from tests.builders import run_jobs


def clear_winner(study):
    """The run whose lead holds on other topics, with every run's score."""
    scorecard = Scorecard.of(study_state_of(study))
    lead = scorecard.comparison.lead
    assert scorecard.kind == "exact"
    assert not (lead.rivals or lead.too_few or lead.tied)
    return scorecard.run_set.runs[lead.best].name, scorecard.values[lead.best], scorecard


def check_photos(study):
    winner, before, scorecard = clear_winner(study)
    counts = scorecard.run_set.counts
    assert scorecard.run_set.titles((counts.judged < counts.pool).nonzero()[0]) == ["Cat"]
    assert (winner, scorecard.copies) == ("shape", (0, 0))

    cat = study.topics.get(title="Cat")
    pool = dict(cat.items.filter(pooled=True).values_list("image", "image__name"))
    assert len(pool) < 60
    import_labels(cat, {pk: name.startswith("cat/") for pk, name in pool.items()}, "a visitor")
    winner, after, scorecard = clear_winner(study)
    assert (winner, scorecard.run_set.provisional) == ("shape", False)
    assert abs(after - before) > 0.01


def check_shop(study):
    winner, _, scorecard = clear_winner(study)
    old, new = scorecard.scores
    assert (winner, study.topic_word, scorecard.run_set.provisional) == ("New search", "query", False)
    assert 0 < sum(new < old) < sum(new > old)
    grades = study.topics.get(title="blue mug").items.values_list("grade", flat=True)
    assert [list(grades).count(grade) for grade in range(3)] == [90, 15, 3]


def check_coins(study):
    regions = region_sets.region_set_of(study)
    assert len(regions.counting()) == coins.SCENES - coins.TO_DRAW
    scores = [regions.scores(run, Protocol()).summary["AP50"] for run in study.runs.all()]
    assert len(scores) == 2
    assert all(0.3 < score < 1 for score in scores)


def test_the_demo_outlives_a_kill_is_built_once_and_gives_clear_verdicts(
    admin_client, data_folder, monkeypatch
):
    def killed(*args):
        raise KeyboardInterrupt

    demo.queue_demo()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shop, "accept_runs", killed)
        execute(Job.objects.get().pk)
    assert [study.name for study in Study.objects.all()] == [coins.TITLE]
    Job.objects.filter(state="running").update(state="queued")
    for _ in range(2):
        run_jobs()
        demo.queue_demo()

    assert not Job.objects.exclude(state="done").exists()
    listed = list(admin_client.get("/", follow=True).context["page"])
    assert [study.name for study in listed] == [photos.TITLE, shop.TITLE, coins.TITLE]
    for check, study in zip((check_photos, check_shop, check_coins), listed, strict=True):
        check(study)


def test_the_list_of_studies_follows_the_building_of_the_demo(admin_client):
    demo.queue_demo()
    page = admin_client.get("/studies/")
    assert "The demo is on its way" in page.text
    since = {"since": page.context["revision"]}
    assert admin_client.get("/studies/", since).status_code == 204
    Job.objects.update(state="done")
    assert admin_client.get("/studies/", since).status_code == 200
