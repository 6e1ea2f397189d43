from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from cbir_common.errors import InputError
from judging.runs import services as runs
from judging.runs.models import Ranking
from judging.setup import queries
from judging.studies.models import Query
from tests.builders import picture_bytes, run_jobs


def ask(client, topic, **fields):
    response = client.post(
        reverse("topic-ask", args=[topic.study_id, topic.pk]), fields, HTTP_ACCEPT="application/json"
    )
    run_jobs()
    return response


def test_finished_runs_answer_a_new_sketch_and_a_new_region(owner_client, study):
    topic = study.topics.first()
    whole = topic.queries.first()
    ask(owner_client, topic, sketch=SimpleUploadedFile("sketch.png", picture_bytes(seed=50, format="PNG")))
    for _ in range(2):
        ask(owner_client, topic, query=whole.pk, region="0,0,0.5,1")
    sketch, region = topic.queries.all()[2:]
    assert Ranking.objects.filter(query__in=[sketch, region]).count() == 4
    assert (region.blob, region.region, region.own_images) == (whole.blob, [0, 0, 0.5, 1], whole.own_images)
    picture = (
        reverse("topic-example", args=[study.pk, topic.pk, whole.blob_id, "thumb"])
        + "?region=0.0,0.0,0.5,1.0"
    )
    assert picture in owner_client.get(topic.get_absolute_url()).text
    assert Image.open(BytesIO(owner_client.get(picture).content)).size == (48, 72)


def test_text_queries_and_runs_that_cannot_read_never_meet(owner_client, owner, study, hue_words):
    topic = study.topics.first()
    assert "color, texture cannot search by text" in ask(owner_client, topic, text="red").json()["error"]
    for run in study.runs.all():
        runs.withdraw_run(run, owner)
    assert ask(owner_client, topic, text=" red ").status_code == 200
    with pytest.raises(InputError, match="classic, siglip/geometry cannot answer"):
        runs.queue_runs(study, ["classic", "siglip/geometry", "siglip"], owner)
    [run] = runs.queue_runs(study, ["siglip/graph"], owner)
    run_jobs()
    assert run.rankings.filter(query=Query.objects.get(text="red")).exists()


def test_neither_a_draft_nor_a_restored_run_or_query_brings_text_to_a_run_that_cannot_read(owner, study):
    topic, (run, other) = study.topics.first(), study.runs.all()
    with pytest.raises(InputError, match="color, texture cannot search by text"):
        queries.add_queries(study, [Query(topic=topic, name="red", text="red")], owner)
    for one in (run, other):
        runs.withdraw_run(one, owner)
    [query] = queries.add_text(topic, "red", owner)
    with pytest.raises(InputError, match="color cannot search by text"):
        runs.withdraw_run(run, owner, False)
    queries.change_query(query, owner, withdrawn=True)
    runs.withdraw_run(run, owner, False)
    with pytest.raises(InputError, match="color cannot search by text"):
        queries.change_query(query, owner, withdrawn=False)
