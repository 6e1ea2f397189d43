import os
import time

import pytest
from django.db.models import QuerySet

from cbir_common.jobs.local import run_here
from cbir_site.scheduler import _tidy
from judging.judgments.models import Judgment
from judging.scoring.snapshots import freeze
from judging.setup.queries import add_queries
from judging.setup.topics import create_topic, delete_topic
from judging.studies.models import Query, Study
from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection
from retrieval.ingest.ingest import ingest_paths
from retrieval.search.inputs.uploads import picture_token
from tests.builders import label_by_folder, make_collection, picture_bytes, picture_folder, run_jobs


def test_deleting_a_study_says_what_will_go_and_asks_for_its_name(study, owner_client):
    label_by_folder(study)
    url = f"/studies/{study.pk}/delete/"
    page = owner_client.get(url).text
    assert all(
        f"<li>{loss}</li>" in page
        for loss in (f"{Judgment.objects.count()} judgments", "6 queries", "2 runs")
    )
    assert "Nothing was deleted" in owner_client.post(url, {"name": "other"}).text
    owner_client.post(url, {"name": study.name})
    run_jobs()
    assert not Study.objects.exists() and not Judgment.objects.exists()
    assert all(image.blob.path.exists() for image in study.collection.images.all())


def test_a_collection_that_a_study_uses_stays(study, owner_client):
    refusal = owner_client.post(f"/collections/{study.collection_id}/delete/", {"name": "hues"})
    assert "Delete the study first" in refusal.text
    assert study.collection.images.count() == 24


def test_a_deleted_collection_takes_only_its_own_files(
    collection, owner, owner_client, tmp_path, data_folder
):
    kept = make_collection(picture_folder(tmp_path / "kept", each=2), owner, "kept")
    owner_client.get(collection.images.get(name="red/7.jpg").thumbnail_url)
    returning = collection.images.get(name="red/6.jpg").blob.path
    owner_client.post(f"/collections/{collection.pk}/delete/", {"name": "hues"})
    os.utime(returning, (2e9 * 2,) * 2)
    run_jobs()
    assert list(Collection.objects.all()) == [kept]
    assert set((data_folder / "images").glob("*/*")) == {
        returning,
        *(image.blob.path for image in kept.images.all()),
    }
    assert Blob.objects.count() == 7
    assert not list((data_folder / "thumbnails").rglob("*.jpg"))


def test_what_a_running_batch_writes_after_the_deletion_is_removed_too(collection, owner_client, data_folder):
    owner_client.post(f"/collections/{collection.pk}/delete/", {"name": "hues"})
    (data_folder / "indexes" / str(collection.pk) / "features").mkdir(parents=True)
    run_jobs()
    assert not list((data_folder / "indexes").iterdir())


def age(data_folder, days):
    for path in (data_folder / "images").glob("*/*"):
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)


def test_a_searched_picture_goes_after_180_days_unless_it_is_used(study, owner_client, data_folder):
    forgotten, revisited, asked, example = (blobs.keep(picture_bytes(seed=seed)) for seed in range(70, 74))
    topic = study.topics.first()
    Query.objects.create(topic=topic, name="asked", blob=asked)
    topic.criteria_versions.first().counter_examples.add(example)
    thumbnail, everything = blobs.rendition(forgotten.digest, "thumb"), set(Blob.objects.all())

    def search(blob):
        url = f"/collections/{study.collection_id}/search/"
        return owner_client.get(url, {"picture": picture_token(study.collection, blob)}).text

    age(data_folder, 179)
    _tidy()
    run_jobs()
    assert set(Blob.objects.all()) == everything

    age(data_folder, 181)
    _tidy()
    search(revisited)
    run_jobs()
    assert set(Blob.objects.all()) == everything - {forgotten}
    assert set((data_folder / "images").glob("*/*")) == {blob.path for blob in everything - {forgotten}}
    assert not thumbnail.exists()
    assert "after 180 days without use" in search(forgotten)


def test_a_snapshot_keeps_the_pictures_of_a_deleted_topic(study, owner, data_folder):
    label_by_folder(study)
    topic, blob = create_topic(study, "brief"), blobs.keep(picture_bytes(seed=70))
    add_queries(study, [Query(topic=topic, name="asked", blob=blob)], owner)
    run_jobs()
    freeze(study, "before", owner)
    delete_topic(topic)
    age(data_folder, 181)
    _tidy()
    run_jobs()
    assert blob.path.exists()


def test_a_picture_that_is_stored_again_as_its_row_is_deleted_stays(db, data_folder, monkeypatch):
    returning, _ = (blobs.keep(picture_bytes(seed=seed)) for seed in (70, 71))
    age(data_folder, 181)
    _tidy()
    delete = QuerySet.delete
    monkeypatch.setattr(QuerySet, "delete", lambda rows: blobs.keep(picture_bytes(seed=70)) and delete(rows))
    run_jobs()
    assert list(Blob.objects.all()) == [returning]
    assert list((data_folder / "images").glob("*/*")) == [returning.path]


@pytest.mark.parametrize("ingest_first", [True, False])
def test_a_picture_that_is_ingested_as_its_file_is_removed_stays(
    collection, data_folder, tmp_path, monkeypatch, ingest_first
):
    (path := tmp_path / "new.jpg").write_bytes(picture_bytes(seed=70))
    blobs.keep(path.read_bytes())
    age(data_folder, 181)
    _tidy()
    steps = [blobs.remove_files, lambda *_: run_here(ingest_paths(collection, [path]))]
    order = steps[::-1] if ingest_first else steps
    monkeypatch.setattr(blobs, "remove_files", lambda *given: [step(*given) for step in order])
    run_jobs()
    assert collection.images.get(name="new.jpg").blob.path.read_bytes() == path.read_bytes()
