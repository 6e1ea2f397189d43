import dataclasses
import os
import signal
import subprocess

import numpy as np
import pytest

from benchmarks.harness import RELEVUE
from benchmarks.site import Site, eventually
from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.local import run_here
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.setup.queries import add_queries
from judging.studies.models import Query
from retrieval.engine import descriptors, neighbours, picture
from retrieval.engine.rerankers import graph
from retrieval.indexes import building, store
from retrieval.indexes.models import collection_folder
from retrieval.indexes.opening import NotIndexed
from retrieval.indexes.services import ensure_indexes, statuses
from retrieval.ingest.ingest import ingest_paths
from retrieval.search.services import open_search
from tests import builders


@pytest.fixture
def decoded(monkeypatch):
    """The file of every picture that is decoded from now on."""
    files, decode = [], picture.decode
    monkeypatch.setattr(picture, "decode", lambda source, side: files.append(source) or decode(source, side))
    return files


def add_images(collection, folder, each, user=None):
    run_here(ingest_paths(collection, [builders.picture_folder(folder / "more", each, first=100)], user))
    collection.refresh_from_db()


def vectors(collection, name="color"):
    return np.array(open_search(collection, name).search.corpus.spaces[name].matrix)


def alter(monkeypatch, name, **changes):
    altered, get = dataclasses.replace(descriptors.get(name), **changes), descriptors.get
    monkeypatch.setattr(descriptors, "get", lambda wanted: altered if wanted == name else get(wanted))


def test_a_picture_is_decoded_once_for_all_descriptors_of_all_layouts(collection, decoded):
    run_here(ensure_indexes(collection, ["classic", "bow", "color-sets"]))
    assert len(decoded) == len(set(decoded)) == 24
    assert [index.image_count for index in collection.indexes.all()] == [24] * 5
    assert ensure_indexes(collection, "classic+bow/geometry") is None


def test_new_images_extend_an_index_without_redoing_the_rest(indexed, tmp_path, decoded):
    before = vectors(indexed)
    add_images(indexed, tmp_path, each=2)
    run_here(ensure_indexes(indexed, "classic"))
    index = indexed.indexes.get(descriptor="color")
    assert (len(decoded), index.version, index.image_count) == (6, 1, 30)
    assert np.array_equal(vectors(indexed)[:24], before)
    assert list(index.vectors_folder.parent.iterdir()) == [index.vectors_folder]


def test_a_doubled_collection_is_fitted_again_from_its_stored_features(indexed, tmp_path, decoded):
    before = vectors(indexed)
    add_images(indexed, tmp_path, each=8)
    run_here(ensure_indexes(indexed, "classic"))
    index = indexed.indexes.get(descriptor="color")
    assert (len(decoded), index.version, index.fitted_on) == (24, 2, 48)
    assert not np.allclose(vectors(indexed)[:24], before)
    assert list(index.folder.parent.iterdir()) == [index.folder]


def test_images_added_in_the_browser_enter_the_indexes_by_themselves(indexed, tmp_path, owner):
    run_here(ensure_indexes(indexed, "color/graph"))
    add_images(indexed, tmp_path, each=1, user=owner)
    builders.run_jobs()
    assert ensure_indexes(indexed, "color/graph") is None
    assert {index.image_count for index in indexed.indexes.all()} == {27}


def test_an_index_made_with_other_parameters_is_never_searched_and_is_rebuilt(indexed, monkeypatch):
    alter(monkeypatch, "color", parameters={"dimensions": 3})
    with pytest.raises(NotIndexed, match="no index of color"):
        open_search(indexed, "classic")
    assert [status.name for status in statuses(indexed) if status.index and not status.usable] == ["color"]
    run_here(ensure_indexes(indexed, "classic"))
    assert dict(indexed.indexes.values_list("descriptor", "version")) == {
        "color": 2,
        "shape": 1,
        "texture": 1,
    }


def test_equal_requests_share_a_job_and_overlapping_ones_share_the_features(collection, decoded):
    first, second = ensure_indexes(collection, "classic"), ensure_indexes(collection, "color")
    execute(first.pk)
    assert ensure_indexes(collection, "classic") == first
    run_here(second)
    assert len(decoded) == 24


def test_a_cancelled_job_keeps_what_it_finished(collection, decoded):
    job = ensure_indexes(collection, "color")
    execute(job.pk)
    execute(job.batches.earliest("pk").pk)
    jobs.cancel(job)
    assert 0 < len(decoded) < 24
    assert not collection.indexes.exists()
    run_here(ensure_indexes(collection, "color"))
    assert len(decoded) == 24


def test_neural_extraction_goes_to_its_own_queue(collection, monkeypatch):
    alter(monkeypatch, "rgb", extractor=dataclasses.replace(descriptors.get("rgb").extractor, queue="neural"))
    job = ensure_indexes(collection, ["rgb", "color"])
    run_here(job)
    assert set(job.batches.filter(kind__endswith="extract").values_list("queue", flat=True)) == {
        "bulk",
        "neural",
    }
    assert len(vectors(collection, "rgb")) == len(vectors(collection, "color")) == 24


def test_a_descriptor_that_is_not_installed_says_how_to_get_it(collection, monkeypatch):
    alter(monkeypatch, "rgb", missing=lambda: "Install the extra.")
    with pytest.raises(InputError, match="Install the extra"):
        ensure_indexes(collection, "rgb")
    assert not Job.objects.filter(title__startswith="Index").exists()


def test_a_lost_file_is_named_and_no_index_is_published(collection):
    collection.images.get(name="red/3.jpg").blob.path.unlink()
    with pytest.raises(InputError, match=r"red/3\.jpg cannot be indexed"):
        run_here(ensure_indexes(collection, "color"))
    assert not collection.indexes.exists()


def test_an_empty_collection_says_what_to_do(owner):
    with pytest.raises(InputError, match="no images yet"):
        ensure_indexes(owner.owned_collections.create(name="empty"), "classic")


def test_indexing_resumes_after_kill_9(tmp_path):
    site = Site(tmp_path / "site", {"RELEVUE_LEASE_SECONDS": "1"})
    site.run("ingest", "hues", builders.picture_folder(tmp_path / "hues", each=80))
    features = site.data / "indexes" / "1" / "features" / "color"
    with subprocess.Popen([*RELEVUE, "index", "hues"], env=site.env, start_new_session=True) as indexing:
        finished = eventually(lambda: list(features.glob("*/[0-9]*")), pause=0.002)
        os.killpg(indexing.pid, signal.SIGKILL)
    assert not list(site.data.glob("indexes/1/descriptors/*/*/vectors"))
    written = [shard.stat().st_ino for shard in finished]
    assert site.run("index", "hues").count("version 1: 240 images") == 3
    assert [shard.stat().st_ino for shard in finished] == written
    assert sum(len(np.load(ids)) for ids in features.glob("*/[0-9]*/ids.npy")) == 240


def test_what_a_killed_writer_left_is_swept_away_once_it_is_old(indexed):
    features = store.feature_store(indexed.pk, descriptors.get("color").extractor).folder
    old, fresh = features / ".writing-old", features / ".writing-fresh"
    for folder in (old, fresh):
        folder.mkdir()
    os.utime(old, (0, 0))
    run_here(ensure_indexes(indexed, "rgb"))
    assert list(collection_folder(indexed.pk).rglob(".writing-*")) == [fresh]


def test_a_job_that_waited_its_turn_outlives_the_cancelling_of_the_one_before(collection):
    first, second = ensure_indexes(collection, "classic"), ensure_indexes(collection, "color")
    execute(second.pk)
    jobs.cancel(first)
    run_here(second)
    assert [index.descriptor for index in collection.indexes.all()] == ["color"]


def test_a_job_tried_again_after_its_index_grew_covers_the_new_images_too(indexed, tmp_path):
    jobs.cancel(job := ensure_indexes(indexed, "color/geometry"))
    add_images(indexed, tmp_path, each=1)
    run_here(ensure_indexes(indexed, "color"))
    jobs.retry(job)
    for _ in range(20):
        for queued in Job.objects.filter(state="queued"):
            execute(queued.pk)
    assert ensure_indexes(indexed, "color/geometry") is None
    assert Job.objects.get(pk=job.pk).state == "done"


def test_a_neighbour_graph_is_built_in_batches_that_show_progress(indexed, monkeypatch):
    monkeypatch.setattr(building, "SURVEY_BATCH", 10)
    run_here(job := ensure_indexes(indexed, "classic/graph"))
    assert (list(job.batches.order_by("pk").values_list("total", flat=True)), job.done) == ([10, 10, 4], 24)
    search = open_search(indexed, "classic/graph").search
    for name, whole in graph.prepare(search).items():
        assert search.prepared[name] == pytest.approx(whole, abs=1e-6)
    assert not list(collection_folder(indexed.pk).rglob("*-survey"))


def test_an_extended_graph_is_the_one_that_would_be_built_afresh(indexed, tmp_path, monkeypatch):
    run_here(ensure_indexes(indexed, "classic/graph"))
    add_images(indexed, tmp_path, each=1)
    surveyed, find = [], neighbours.find
    monkeypatch.setattr(neighbours, "find", lambda *given: surveyed.extend(given[-1]) or find(*given))
    run_here(ensure_indexes(indexed, "classic/graph"))
    assert surveyed == [24, 25, 26]
    search = open_search(indexed, "classic/graph").search
    for name, afresh in graph.prepare(search).items():
        assert search.prepared[name] == pytest.approx(afresh, abs=1e-6)


def test_a_run_answers_later_queries_after_its_index_was_extended(study, owner, tmp_path):
    add_images(study.collection, tmp_path, each=1, user=owner)
    builders.run_jobs()
    image = study.collection.images.get(name="red/7.jpg")
    add_queries(study, [Query(topic=study.topics.first(), name=image.name, blob=image.blob)], owner)
    builders.run_jobs()
    assert [run.rankings.count() for run in study.runs.all()] == [7, 7]
