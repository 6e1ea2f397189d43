from io import StringIO

import numpy as np
import pytest
from django.core.management import call_command
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.work import execute
from cbir_site.accounts.people import create_token
from judging.learning.residual import PROFILE, queue_feedback_runs
from judging.runs import services as runs
from judging.setup.queries import add_queries, add_text
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.setup.vector_imports import import_query_vectors
from judging.studies.models import Query
from retrieval.collections import blobs
from retrieval.indexes.importing import import_vectors
from tests import builders
from tests.builders import run_jobs

NAMES = [f"{hue}/{number}.jpg" for hue in builders.HUES for number in range(8)]
GALLERY, QUERIES = np.split(np.random.default_rng(0).normal(size=(28, 6)), [24])
IDS = ["whole", "crop", "outside", "a text"]


@pytest.fixture
def files(tmp_path):
    def write(vectors=QUERIES, names=IDS, stem="queries"):
        np.save(tmp_path / f"{stem}.npy", vectors)
        (tmp_path / f"{stem}.txt").write_text("\n".join(names))
        return tmp_path / f"{stem}.npy", tmp_path / f"{stem}.txt"

    return write


@pytest.fixture
def study(collection, owner, files):
    import_vectors(collection, "mine", *files(GALLERY, NAMES, "gallery"))
    study = create_study("Mine", collection, owner, depth=5)
    topic, held = create_topic(study, "red", "", owner), collection.images.get(name="red/0.jpg").blob
    outside = blobs.keep(builders.picture_bytes("red", 99))
    asks = [{"blob": held}, {"blob": held, "region": [0, 0, 0.5, 1]}, {"blob": outside}, {"text": "red"}]
    drafts = [Query(topic=topic, name=id, outside_id=id, **ask) for id, ask in zip(IDS, asks, strict=True)]
    add_queries(study, drafts, owner)
    return study


def ranked(run):
    names = dict(run.study.all_images.values_list("pk", "name"))
    rankings = run.rankings.order_by("query").values_list("images", flat=True)
    return [[names[pk] for pk in np.frombuffer(images, "<i8")] for images in rankings]


def by_cosine(queries, gallery=GALLERY):
    similarities = queries @ gallery.T / np.linalg.norm(gallery, axis=1)
    return np.array(NAMES)[np.argsort(-similarities)].tolist()


def imported(study, *files):
    run = import_query_vectors(study, "mine", *files, user=None).run
    run_jobs()
    return run


def test_crops_outside_pictures_and_texts_ask_with_their_vectors(study, owner_client, files):
    page = reverse("runs", args=[study.pk])
    refusal = owner_client.post(page, {"methods": "imported.mine"})
    assert "no vector for 3 queries: “crop”, “outside” and “a text”" in refusal.text

    order = [3, 0, 2, 1]
    vectors, ids = files(
        np.vstack([QUERIES[order], np.ones(6)]), ["a%20text", "WHOLE", "outside", "crop", "x"]
    )
    form = {"name": "imported.mine", "vectors": vectors.open("rb"), "ids": ids.open("rb")}
    answer = owner_client.post(reverse("query-vectors", args=[study.pk]), form, follow=True)
    assert "4 queries. 1 of the rows named no query here" in answer.text and "WHOLE → whole" in answer.text
    run_jobs()
    assert ranked(study.runs.get()) == by_cosine(QUERIES)

    owner_client.post(reverse("query-vectors", args=[study.pk]), {"remove": "imported.mine"})
    assert "no vector for 3 queries" in owner_client.post(page, {"methods": "imported.mine"}).text


def test_the_exported_table_of_queries_names_the_rows(study, owner_client, files):
    table = owner_client.get(reverse("exchange-export", args=[study.pk, "queries.csv"])).getvalue().decode()
    assert ranked(imported(study, *files(QUERIES, [table]))) == by_cosine(QUERIES)


def test_in_a_blend_the_other_descriptors_read_the_query_itself(study, owner, files, hue_words):
    imported(study, *files())
    mostly_mine, mostly_hue = runs.queue_runs(
        study, ["imported.mine:999+siglip", "imported.mine+siglip:99"], owner
    )
    run_jobs()
    assert [names[0] for names in ranked(mostly_mine)] == [names[0] for names in by_cosine(QUERIES)]
    assert {name.split("/")[0] for names in ranked(mostly_hue) for name in names[:4]} == {"red"}


@pytest.mark.parametrize(
    ("vectors", "ids", "cause"),
    [
        (QUERIES[:, :5], IDS, "has 5 dimensions, but the images' vectors of imported.mine have 6"),
        (QUERIES[:3], IDS, "has 3 rows, but .* has 4 ids"),
        (QUERIES[:2], IDS[:2], "lacks 2 of the study's queries: “outside” and “a text”"),
        (QUERIES, [*IDS[:3], "Crop"], "names the query “crop” more than once"),
        (QUERIES, [*IDS[:3], "red"], "“red” could be whole or crop"),
        (QUERIES * [[1], [np.nan], [1], [1]], IDS, "row of “crop” is all zeros or holds NaN"),
    ],
)
def test_bad_vectors_are_named_and_the_earlier_ones_stay(study, owner, files, vectors, ids, cause):
    run = imported(study, *files())
    with pytest.raises(InputError, match=cause):
        imported(study, *files(vectors, ids))
    assert runs.queue_runs(study, ["imported.mine"], owner) == [run]


def test_other_vectors_make_a_new_run_and_the_same_ones_do_not(study, owner, files):
    first = imported(study, *files())
    import_vectors(study.collection, "mine", *files(GALLERY, NAMES, "gallery"))
    assert imported(study, *files()) == first
    second = imported(study, *files(-QUERIES))
    assert (ranked(first), ranked(second)) == (by_cosine(QUERIES), by_cosine(-QUERIES))

    import_vectors(study.collection, "mine", *files(GALLERY[::-1], NAMES, "gallery"))
    with pytest.raises(InputError, match="replaced after those of the queries"):
        runs.queue_runs(study, ["imported.mine"], owner)
    assert ranked(imported(study, *files(-QUERIES))) == by_cosine(-QUERIES, GALLERY[::-1])


def test_a_later_query_is_never_answered_from_other_vectors(study, owner, files):
    first = imported(study, *files())
    add_text(study.topics.get(), "blue", owner)
    first.refresh_from_db()
    execute(first.job_id)
    first.job.refresh_from_db()
    assert "no vector for 1 query: “blue”" in first.job.error

    more = np.vstack([-QUERIES, np.ones(6)])
    second = imported(study, *files(more, [*IDS, "red/blue"]))
    runs.complete_runs(study, owner)
    first.refresh_from_db()
    execute(first.job_id)
    assert (ranked(first), ranked(second)) == (by_cosine(QUERIES), by_cosine(more))


def test_a_residual_study_asks_with_the_same_vectors(study, owner, files):
    study.topics.get().queries.filter(text="red").update(withdrawn=True)
    run = imported(study, *files())
    builders.label_by_folder(study)
    queue_feedback_runs(study, [PROFILE], [run], owner)
    run_jobs()
    again = ranked(study.residuals.get().study.runs.get(method="imported.mine"))
    assert again[0] and again == [
        [name for name in all if name in again[0]] for all in by_cosine(QUERIES[:3])
    ]


def test_the_command_makes_the_run(study, files):
    call_command("import_query_vectors", "Mine", "mine", *files(), stdout=StringIO())
    assert ranked(study.runs.get()) == by_cosine(QUERIES)


def test_the_api_imports_both_kinds(study, owner, client, files):
    def post(path, vectors, names, field):
        form = {"name": "other", "vectors": vectors.open("rb"), field: names.open("rb")}
        return client.post(f"/api{path}", form, headers=bearer).json()

    bearer, path = (
        {"Authorization": f"Bearer {create_token(owner, 'test')}"},
        f"/studies/{study.pk}/query-vectors",
    )
    assert "Import those of its images first" in post(path, *files(), "ids")["error"]
    gallery = post(f"/collections/{study.collection_id}/vectors", *files(-GALLERY, NAMES), "names")
    assert (gallery["method"], gallery["version"], gallery["images"]) == ("imported.other", 1, 24)
    answer = post(path, *files(), "ids")
    run_jobs()
    assert ranked(study.runs.get(pk=answer["run"]["id"])) == by_cosine(QUERIES, -GALLERY)
    assert client.delete(f"/api{path}/other", headers=bearer).status_code == 204
    assert not study.query_vectors.exists()
