from cbir_site import demo
from judging.results.scores import board_of
from judging.studies.models import Study
from tests.builders import run_jobs


def test_the_demo_is_built_once_and_leaves_one_topic_to_judge(db, data_folder, monkeypatch):
    monkeypatch.setattr(demo, "VIEWS_PER_PHOTO", 6)
    for _ in range(2):
        demo.queue_demo()
        run_jobs()
    board = board_of(Study.objects.get())
    assert [run.method for run in board.runs] == list(demo.METHODS)
    judged = {
        topic.title: table.pool_judged / len(table.pool)
        for topic, table in zip(board.topics, board.tables, strict=True)
    }
    assert judged == dict.fromkeys(demo.TOPICS, 1) | {demo.TO_JUDGE: 0}
    assert [table.relevant_count for table in board.tables] == [6, 6, 6, 6, 12, 0]
