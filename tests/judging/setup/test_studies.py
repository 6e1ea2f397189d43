from io import BytesIO

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.judgments import recording
from judging.judgments.models import Judgment
from judging.runs import services as runs
from judging.scoring.blocks import Block
from judging.scoring.run_sets import run_set_of
from judging.scoring.tables import table_of
from judging.setup import members, queries, services, topics
from judging.studies.models import Query
from retrieval.collections import blobs
from retrieval.ingest.ingest import ingest_paths
from tests.builders import bare_study, label_by_folder, make_study, picture_bytes, picture_folder, run_jobs

MAP = measure("map")


def table(study, title="red"):
    return table_of(study.topics.get(title=title))


def pooled(topic):
    return set(topic.items.filter(pooled=True).values_list("image", flat=True))


def test_the_pool_is_the_union_of_the_runs_down_to_the_depth(study):
    topic = study.topics.get(title="red")
    expected = set()
    for query in topic.queries.all():
        for ranking in query.rankings.all():
            ranked = np.frombuffer(ranking.images, "<i8").tolist()
            expected.update([image for image in ranked if image not in query.copies][:10])
    assert pooled(topic) == expected


def test_a_query_never_finds_or_counts_its_own_image(study):
    label_by_folder(study)
    red = table(study)
    assert all(own[0] not in red.images[:, at] for at, own in enumerate(red.own_images))
    assert Block([red]).relevant.tolist() == [7, 7]
    assert run_set_of(study).overall(MAP)[0] == 1


def test_a_near_copy_is_left_out_too_unless_somebody_says_it_is_none(study, owner, collection):
    original = collection.images.get(name="red/5.jpg")
    Image.open(original.blob.path).save(resaved := BytesIO(), "JPEG", quality=60)
    topic = study.topics.get(title="red")
    [query] = queries.add_queries(
        study, [Query(topic=topic, name="copy", blob=blobs.keep(resaved.getvalue()))], owner
    )
    run_jobs()
    query.refresh_from_db()
    assert (query.copies, query.near_copies) == ([], [original.pk])
    assert original.pk not in table(study).images[:, -1]
    queries.change_query(query, owner, keeps_near_copies=True)
    assert table(study).images[0, -1, 0] == original.pk


def test_a_folder_per_topic_makes_the_topics_in_one_drop(owner_client, collection, owner):
    study = services.create_study("new", collection, owner)
    topics.create_topic(study, "Red")
    names = ["queries/red/a.jpg", "queries/Blue sky/b.jpg", "loose.jpg", "queries/red/notes.txt"]
    contents = [picture_bytes(seed=50), picture_bytes(seed=51), picture_bytes(seed=52), b"text"]
    for _ in range(2):
        files = [SimpleUploadedFile("file", content) for content in contents]
        form = {"upload": "0" * 32, "last": "yes", "names": names, "files": files}
        owner_client.post(f"/studies/{study.pk}/queries/upload", form)
    assert sorted(Query.objects.values_list("topic__title", "name")) == [
        ("Blue sky", "b.jpg"),
        ("Red", "a.jpg"),
    ]
    page = owner_client.get(f"/studies/{study.pk}/topics/").text
    assert "loose.jpg: it is not in a folder" in page and "notes.txt" in page


def test_a_later_run_reuses_the_judgments(collection, owner):
    study = make_study(collection, owner, ["color"], depth=10)
    label_by_folder(study)
    before = run_set_of(study).pool_size
    runs.queue_runs(study, ["shape"], owner)
    run_jobs()
    run_set = run_set_of(study)
    assert run_set.pool_judged == before < run_set.pool_size
    assert run_set.provisional


def test_withdrawing_and_restoring_loses_nothing(study, owner, collection):
    label_by_folder(study)
    scores, judgments = run_set_of(study).overall(MAP), Judgment.objects.count()
    run, query = study.runs.last(), Query.objects.first()
    image = collection.images.get(name="red/7.jpg")
    runs.withdraw_run(run, owner)
    queries.change_query(query, owner, withdrawn=True)
    services.withdraw_image(study, image)
    run_set = run_set_of(study)
    assert run not in run_set.runs and query.pk not in run_set.tables[0].query_ids
    assert image.pk not in table(study).images and table(study).relevant_count == 7
    assert np.count_nonzero(table(study).images, axis=2).min() == 10
    runs.withdraw_run(run, owner, False)
    queries.change_query(query, owner, withdrawn=False)
    services.withdraw_image(study, image, False)
    assert (run_set_of(study).overall(MAP) == scores).all()
    assert Judgment.objects.count() == judgments


def test_finished_runs_answer_a_new_query_and_are_not_scored_zero_meanwhile(study, owner):
    draft = Query(topic=study.topics.first(), name="new", blob=blobs.keep(picture_bytes("blue", 70)))
    queries.add_queries(study, [draft], owner)
    assert (run_set_of(study).runs, len(run_set_of(study).left_out)) == ([], 2)
    run_jobs()
    assert len(run_set_of(study).runs) == 2


def test_new_images_enter_a_study_only_when_taken_in(study, owner, collection, tmp_path):
    ingest_paths(collection, [picture_folder(tmp_path / "more", each=2, first=20)])
    runs.queue_runs(study, ["shape"], owner)
    run_jobs()
    earlier = run_set_of(study).runs
    assert max(one.images.max() for one in run_set_of(study).tables) <= study.last_image_id
    last = study.last_image_id
    services.take_in_images(study, owner)
    run_jobs()
    run_set = run_set_of(study)
    assert [(run.method, run.colour) for run in run_set.runs] == [(run.method, run.colour) for run in earlier]
    assert not set(run_set.runs) & set(earlier)
    assert max(one.images.max() for one in run_set.tables) > last


def test_changing_the_depth_changes_the_pool_and_the_revision(study, owner_client):
    url = f"/studies/{study.pk}/revision"
    revision = owner_client.get(url).text
    assert owner_client.get(url, {"since": revision}).status_code == 204
    before = pooled(study.topics.first())
    services.change_settings(study, depth=2)
    assert pooled(study.topics.first()) < before
    assert owner_client.get(url, {"since": revision}).status_code == 200


def test_a_topic_with_judgments_cannot_be_deleted(study, owner):
    judged, bare, _ = study.topics.all()
    recording.record(judged, [(judged.items.first().image_id, recording.Mark("relevant"))], owner)
    topics.delete_topic(bare)
    with pytest.raises(InputError, match="has judgments"):
        topics.delete_topic(judged)
    assert study.topics.count() == 2


def test_a_study_keeps_an_owner(study, owner):
    with pytest.raises(InputError, match="needs an owner"):
        members.set_role(study, owner, "assessor")


def test_a_query_that_comes_just_as_a_run_finishes_is_answered_too(study, owner, monkeypatch):
    [run], lock = runs.queue_runs(study, ["shape"], owner), runs.lock

    def add_query_first(row):
        monkeypatch.setattr(runs, "lock", lock)
        late = Query(topic=study.topics.first(), name="late", blob=study.images.last().blob)
        queries.add_queries(study, [late], owner)

    monkeypatch.setattr(runs, "lock", add_query_first)
    run_jobs()
    assert run in run_set_of(study).runs and run.rankings.filter(query__name="late").exists()


def test_a_method_keeps_its_colour_from_study_to_study(collection, owner):
    def hues(*methods):
        study = bare_study(collection, owner)
        return [runs.new_run(study, "run", owner, method=method).hue for method in methods]

    assert hues("shape", "rgb", "gabor", "", "", "rgb") == [2, 4, 5, 6, 7, 4]
    assert hues("gabor", "color", "", "rgb", "shape") == [5, 0, 4, 6, 2]
