import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import call_command
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from judging.distance_lab.services import judged_quality
from judging.evaluation.measures import measure
from judging.runs.services import queue_runs
from judging.scoring.run_sets import run_set_of
from retrieval.distance_lab import lab
from retrieval.engine import methods, picture
from retrieval.engine.descriptors.rgb import HISTOGRAM
from retrieval.engine.feedback import relevance, strategies
from retrieval.engine.feedback.marks import Marks
from retrieval.engine.metric import distances, index
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.services import ensure_indexes
from retrieval.ingest.ingest import ingest_paths
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.services import open_search, search
from tests import builders

pytestmark = pytest.mark.usefixtures("small_fits")

JEFFREY = lab.Setting("rgb", "jeffrey")


def found(collection, method, top=5):
    if job := ensure_indexes(collection, method):
        run_here(job)
    return search(collection, method, QueryInput([collection.images.order_by("pk")[0].blob]), top)


def page_of(client, collection, method):
    found(collection, method)
    params = {"method": method, "image": collection.images.first().pk, "top": 2}
    return client.get(reverse("search", args=[collection.pk]), params).text


def pretend_the_index_takes(seconds):
    for fit in Fit.objects.all():
        fit.trials = [trial | {"seconds": seconds} for trial in fit.trials]
        fit.save()


def test_a_method_spells_its_distance_one_way_and_refuses_a_wrong_one():
    assert str(methods.parse("RGB@Chi-Square~0.010")) == "rgb@chi_square~0.01"
    for text, cause in [("rgb@nope", "no distance “nope”"), ("rgb@l1~2", "from 0 to 0.5")]:
        with pytest.raises(InputError, match=cause):
            methods.parse(text)


@pytest.mark.parametrize("name", ["jeffrey", "intersection", "kl", "peak"])
def test_a_search_ranks_raw_histograms_by_the_named_distance(collection, installed_distances, name):
    images = list(collection.images.order_by("pk"))
    rows = np.stack(HISTOGRAM.extract([picture.decode(image.blob.path, HISTOGRAM.side) for image in images]))
    expected = np.argsort(distances.get(name)(rows[0], rows), kind="stable")[:5]
    hits = found(collection, f"rgb@{name}").hits
    assert [hit.image for hit in hits] == [images[at] for at in expected]
    assert hits[0].score == pytest.approx(1, abs=1e-5)


def test_the_page_says_whether_the_index_or_the_scan_answered(owner_client, collection):
    found(collection, "rgb@jeffrey~0.01")
    pretend_the_index_takes(60)
    assert "a full search is faster" in page_of(owner_client, collection, "rgb@jeffrey~0.01")
    pretend_the_index_takes(1e-9)
    assert "The short cut made" in page_of(owner_client, collection, "rgb@jeffrey~0.01")
    assert "a blend needs" in page_of(owner_client, collection, "rgb@jeffrey~0.01+texture")


def test_new_images_extend_the_table_and_a_doubling_fits_it_anew(collection, owner, tmp_path):
    def grown_by(each, first):
        run_here(
            ingest_paths(collection, [builders.picture_folder(tmp_path / str(first), each, first)], owner)
        )
        builders.run_jobs()
        return JEFFREY.stored(collection).table, JEFFREY.fits(collection)[0].version

    found(collection, "rgb@jeffrey~0.01")
    before, version = JEFFREY.stored(collection).table, Fit.objects.get().version
    extended, same = grown_by(2, 100)
    assert (len(extended), list(extended.pivots), same) == (30, list(before.pivots), version)
    rebuilt, later = grown_by(8, 200)
    assert len(rebuilt) == 54 and len(rebuilt.matrix) > len(before.matrix) and later != version


def test_a_collection_too_small_for_an_index_is_scanned(owner, tmp_path):
    few = builders.make_collection(builders.picture_folder(tmp_path / "few", 1), owner)
    results = found(few, "rgb@jeffrey~0.01")
    assert (len(results.hits), results.provenance["search"]) == (3, "exact")
    with pytest.raises(InputError, match="at least 10 images"):
        lab.ensure_fits(few, JEFFREY, [0])


def test_a_distance_that_does_not_suit_the_descriptor_is_explained(collection):
    with pytest.raises(InputError, match="words or bits"):
        found(collection, "color-sets@l1")


def test_the_command_reports_the_fit_and_its_trial(collection):
    call_command(
        "trigen", collection.name, "--distance=l0.5", "--tolerance=0.01", "--json", stdout=(out := StringIO())
    )
    report = json.loads(out.getvalue())
    assert {"base", "weight", "intrinsic_dimensionality", "ball_overlap", "distance_share"} < set(report)
    assert report["t_error"] <= 0.01 and report["recall"] == 1


def test_the_lab_fits_every_tolerance_and_recommends_one(owner_client, collection):
    url = reverse("distances", args=[collection.pk])
    assert "This distance has not been tried yet" in owner_client.get(url).text
    target = owner_client.post(url, {"distance": "l0.5", "criterion": "overlap", "tolerance": 0.02}).url
    builders.run_jobs()
    page = owner_client.get(target)
    assert [fit.tolerance for fit in page.context["fits"]] == sorted([*lab.TOLERANCES, 0.02])
    assert "how the short cut works at tolerance 0.02" in page.text and "recommended" in page.text


def test_the_strictest_tolerance_that_is_cheap_and_of_good_recall_is_recommended():
    tried = [(0, 0.5, 1), (0.01, 0.12, 0.99), (0.1, 0.1, 0.96), (0.3, 0.02, 0.8)]
    fits = [
        Fit(tolerance=t, trials=[{"distance_share": share, "recall": recall}]) for t, share, recall in tried
    ]
    assert lab.recommend(fits).tolerance == 0.01
    assert lab.recommend(fits[3:]) is None


def test_the_labs_map_is_that_of_a_run_even_where_the_index_misses(
    owner_client, owner, tmp_path, monkeypatch
):
    monkeypatch.setattr(index, "GUESSES_PER_NEIGHBOUR", 1)
    collection = builders.make_collection(builders.picture_folder(tmp_path / "many", 30), owner)
    study = builders.make_study(collection, owner, ["rgb@l0.1"], depth=6)
    url, setting = reverse("run-distances", args=[study.pk]), lab.Setting("rgb", "l0.1")
    target = owner_client.post(url, {"distance": "l0.1"}).url
    builders.run_jobs()
    assert "queue the full search" in owner_client.get(target).text

    builders.label_by_folder(study)
    fits = setting.fits(collection)
    judged = judged_quality(study, setting, fits)
    assert judged.by_fit[fits[-1]].share < judged.scan.share == 1
    assert "Provisional" in owner_client.get(target).text

    [run] = queue_runs(study, [fits[-1].spelling], owner)
    builders.run_jobs()
    run.refresh_from_db()
    assert run.provenance["search"] == "pivots" and run.provenance["recall"] < 1
    assert run.provenance["distances"][run.method]["tolerance"] == 0.3
    assert list(run_set_of(study).overall(measure("map"))) == [judged.scan.map, judged.by_fit[fits[-1]].map]


def test_feedback_refines_a_search_by_a_distance_but_fits_it_no_linear_model(collection):
    found(collection, "rgb@jeffrey~0.01")
    ranked = open_search(collection, "rgb@jeffrey~0.01").search
    folders = np.array([image.folder for image in collection.images.order_by("pk")])
    query, rows = ranked.corpus.query([0]), np.array([1, 2, 9, 17])
    marks = Marks(rows, folders[rows] == folders[0])
    for name in strategies.STRATEGIES:
        assert set(folders[strategies.refine(ranked, query, marks, 6, name).ranking.rows]) == {folders[0]}
    assert relevance.fit(ranked, [query], marks) is None


@pytest.mark.parametrize("name", ["l1", "intersection", "kl"])
def test_a_radius_keeps_the_images_within_that_raw_distance(collection, name):
    images = list(collection.images.order_by("pk"))
    rows = np.stack(HISTOGRAM.extract([picture.decode(image.blob.path, HISTOGRAM.side) for image in images]))
    raw = distances.get(name)(rows[0], rows)
    words = [f"--method=rgb@{name}", f"--radius={np.sort(raw)[4:6].mean()}", "--json"]
    call_command("search", "hues", str(images[0].blob.path), *words, stdout=(output := StringIO()))
    [hits] = json.loads(output.getvalue())["queries"].values()
    assert [hit["name"] for hit in hits] == [images[at].name for at in np.argsort(raw)[:5]]
    assert [hit["distance"] for hit in hits] == pytest.approx(np.sort(raw)[:5], abs=1e-5)


def test_the_page_answers_a_range_query_by_the_index_and_claims_no_recall(owner_client, collection):
    hits = found(collection, "rgb@l1~0").hits
    pretend_the_index_takes(1e-9)
    params = {"method": "rgb@l1~0", "image": hits[0].image.pk, "radius": hits[2].distance + 1e-6}
    page = owner_client.get(reverse("search", args=[collection.pk]), params)
    results = page.context["results"]
    assert (results.hits, results.searched) == (hits[:3], 3)
    assert (results.provenance["search"], results.provenance["recall"]) == ("pivots", None)
    assert "may miss some pictures within the radius" in page.text
