from cbir_common.jobs.models import Job
from cbir_site import demo
from judging.evaluation.regions.protocol import Protocol
from judging.regions import region_sets as regions
from judging.scoring.run_sets import run_set_of
from judging.studies.models import Study
from tests.builders import run_jobs


def test_the_demo_is_built_once_and_leaves_some_work_to_do(db, data_folder, monkeypatch):
    monkeypatch.setattr(demo, "VIEWS_PER_PHOTO", 6)
    for _ in range(2):
        demo.queue_demo()
        run_jobs()
    run_set = run_set_of(Study.objects.get(kind="relevance"))
    assert [run.method for run in run_set.runs] == list(demo.METHODS)
    judged = {
        topic.title: table.pool_judged / len(table.pool)
        for topic, table in zip(run_set.topics, run_set.tables, strict=True)
    }
    assert judged == dict.fromkeys(demo.TOPICS, 1) | {demo.TO_JUDGE: 0}
    assert [table.relevant_count for table in run_set.tables] == [6, 6, 6, 6, 12, 0]

    coins = regions.region_set_of(Study.objects.get(kind="regions"))
    assert len(coins.counting()) == demo.COIN_SCENES - 3
    scores = [coins.scores(run, Protocol()).summary["AP50"] for run in coins.study.runs.all()]
    assert len(scores) == 2
    assert all(0.3 < score < 1 for score in scores)


def test_the_list_of_studies_follows_the_building_of_the_demo(admin_client):
    demo.queue_demo()
    since = {"since": admin_client.get("/studies/").context["revision"]}
    assert admin_client.get("/studies/", since).status_code == 204
    Job.objects.update(state="done")
    assert admin_client.get("/studies/", since).status_code == 200
