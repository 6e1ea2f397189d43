import os

from judging.judgments.models import Judgment
from judging.studies.models import Study
from retrieval.collections.models import Blob, Collection
from tests.builders import label_by_folder, make_collection, picture_folder, run_jobs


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
