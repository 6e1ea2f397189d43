from cbir_site import demo
from judging.evaluation.regions.protocol import Protocol
from judging.regions import board as regions
from judging.results.scores import board_of
from judging.studies.models import Study
from retrieval.jobs.models import Job
from tests.builders import run_jobs


def test_the_demo_is_built_once_and_leaves_some_work_to_do(db, data_folder, monkeypatch):
    monkeypatch.setattr(demo, "VIEWS_PER_PHOTO", 6)
    for _ in range(2):
        demo.queue_demo()
        run_jobs()
    board = board_of(Study.objects.get(kind="relevance"))
    assert [run.method for run in board.runs] == list(demo.METHODS)
    judged = {
        topic.title: table.pool_judged / len(table.pool)
        for topic, table in zip(board.topics, board.tables, strict=True)
    }
    assert judged == dict.fromkeys(demo.TOPICS, 1) | {demo.TO_JUDGE: 0}
    assert [table.relevant_count for table in board.tables] == [6, 6, 6, 6, 12, 0]

    coins = regions.board_of(Study.objects.get(kind="regions"))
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
