"""What the first release stored about skipped files and deep pictures."""

from cbir_common.jobs.models import Job
from retrieval.collections import blobs
from retrieval.ingest.ingest import report_of
from tests.builders import picture_bytes
from tests.upgrades import migrate_data


def test_lists_of_skipped_files_become_rows(collection, owner_client):
    report = {"added": 24, "unchanged": 0, "skipped": [{"name": "cut.jpg", "reason": "the file is empty"}]}
    (jobs := Job.objects.filter(scope=collection.scope)).update(
        result=report, kind="retrieval.collections.ingest.ingest"
    )

    migrate_data("retrieval", "skipped_lists_and_deep_thumbnails")
    migrate_data("retrieval", "job_names")
    assert jobs.get().result["skipped"] == 1
    assert report_of(jobs.get()) == report
    assert b"cut.jpg" in owner_client.get(f"/collections/{collection.pk}/skipped/").content


def test_only_thumbnails_that_may_be_wrong_are_made_again(db, data_folder):
    kept = [blobs.keep(picture_bytes(format=format)) for format in ("JPEG", "PNG", "TIFF")]
    thumbnails = [blobs.rendition(blob.digest, "thumb") for blob in kept]
    migrate_data("retrieval", "skipped_lists_and_deep_thumbnails")
    assert [path.exists() for path in thumbnails] == [True, True, False]
