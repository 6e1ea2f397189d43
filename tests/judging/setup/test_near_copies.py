"""A near copy is a guess: it must be a good one, and it gives way to what people and files say."""

from io import BytesIO
from itertools import combinations

import pytest
from django.urls import reverse
from PIL import Image, ImageOps

from judging.evaluation.measures import measure
from judging.judgments.recording import Mark, import_labels, record
from judging.runs import updates
from judging.runs.models import Pool
from judging.runs.services import queue_runs
from judging.scoring.run_sets import run_set_of
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query
from retrieval.collections import blobs
from retrieval.engine import copies, picture
from tests.builders import picture_bytes, run_jobs
from tests.requirements import real_data
from tests.upgrades import migrate_data


def saved(image, quality=60):
    image.save(buffer := BytesIO(), "JPEG", quality=quality)
    return buffer


def small(source):
    return picture.decode(source, copies.SIDE)


@pytest.fixture
def query(collection, owner):
    """The only query of its study: red/5.jpg, saved again."""
    study = create_study("copies", collection, owner, depth=5)
    blob = blobs.keep(saved(Image.open(BytesIO(picture_bytes("red", 5)))).getvalue())
    [query] = add_queries(
        study, [Query(topic=create_topic(study, "red", "", owner), name="q", blob=blob)], owner
    )
    queue_runs(study, ["color+shape"], owner)
    run_jobs()
    return query


@pytest.fixture
def original(collection):
    return collection.images.get(name="red/5.jpg").pk


def left_out(query):
    run_jobs()
    return Pool.objects.get(topic=query.topic).own_images[0]


def test_an_imported_label_overrules_the_guess(query, original):
    assert left_out(query) == [original]
    import_labels(query.topic, {original: True}, "the benchmark")
    assert left_out(query) == []
    assert run_set_of(query.topic.study).overall(measure("map")).tolist() == [1]


def test_a_judgment_overrules_the_guess_until_it_is_undone(query, original, owner, owner_client):
    record(query.topic, [(original, Mark("not_relevant"))], owner)
    assert left_out(query) == []
    assert "Counts, because it has been judged" in owner_client.get(query.topic.get_absolute_url()).text
    record(query.topic, [(original, Mark("undone"))], owner)
    assert left_out(query) == [original]


def test_a_copy_that_a_researcher_confirms_is_left_out_with_its_label(query, original, owner_client):
    import_labels(query.topic, {original: True}, "the benchmark")
    run_jobs()
    address = reverse("query-change", args=[query.topic.study_id, query.pk])
    owner_client.post(address, {"keeps_near_copies": "no"})
    assert left_out(query) == [original]


def test_the_first_releases_guesses_are_made_anew(query, original, collection):
    other = collection.images.get(name="red/6.jpg").pk
    Query.objects.update(near_copies=[original, other], keeps_near_copies=False)
    updates.refresh_pools(query.topic.study)
    assert left_out(query) == [original, other]
    migrate_data("judging", "labelled_copies")
    assert left_out(query) == [original]


def test_a_turned_or_recoloured_picture_is_another_one():
    first = Image.open(BytesIO(picture_bytes(size=(320, 240))))
    turned = first.rotate(2.5, Image.Resampling.BICUBIC).crop((12, 9, 308, 231))
    recoloured = ImageOps.colorize(first.convert("L"), "navy", "cyan")
    assert copies.are_copies(small(saved(first)), small(saved(first.crop((12, 9, 308, 231)))))
    assert not copies.are_copies(small(saved(first)), small(saved(turned)))
    assert not copies.are_copies(small(saved(first)), small(saved(recoloured)))


def test_no_two_shots_of_an_object_are_copies_but_a_smaller_file_of_one_is():
    for folder in sorted(path for path in real_data("ukbench").iterdir() if path.is_dir()):
        shots = [small(path) for path in sorted(folder.iterdir())]
        assert not any(copies.are_copies(*pair) for pair in combinations(shots, 2)), folder
        assert copies.are_copies(small(saved(Image.open(min(folder.iterdir())).reduce(2))), shots[0]), folder
