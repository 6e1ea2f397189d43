"""Imports that are complete, that ignore images, or that have the revisited set-ups."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from judging.commands import evaluate
from judging.exchange.outside_runs import accept_runs, stage_runs
from judging.judgments.marks import Mark
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import record
from judging.runs import updates
from judging.scoring.snapshots import freeze
from judging.setup import topics
from judging.setup.services import change_settings, take_in_images
from judging.studies.models import Query
from retrieval.collections.catalogue import Record, add_images
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.exchange.test_exports import unzipped
from tests.judging.exchange.test_label_imports import choose, confirm, labels, switch, upload
from tests.judging.judgments.assessors import Assessor
from tests.judging.results.made_up import page

POSITIVES = "red 0 red/1.jpg 1\nred 0 red/2.jpg 1\n"
REVISITED = json.dumps({"red": {"easy": ["red/1"], "hard": ["red/2"], "junk": ["red/3"]}})


@pytest.fixture
def bare(collection, owner):
    return builders.bare_study(collection, owner, queries=1, folders=["red"], depth=4)


@pytest.fixture
def api(owner):
    return client_for(owner)


def run_file(names):
    return "".join(
        f"red Q0 {name}.jpg {rank} {-rank} t\n" for rank, name in enumerate(names.split(), 1)
    ).encode()


def add_run(study, owner, names, name="mine"):
    accept_runs(study, stage_runs(study, [("run", io.BytesIO(run_file(names)))]), [name], owner)
    builders.run_jobs()


def send(api, study, text, **options):
    answer = api.post(
        f"/api/studies/{study.pk}/labels", {"file": SimpleUploadedFile("gt", text.encode())} | options
    )
    builders.run_jobs()
    return answer.json()


def scores(api, study, measure="map", **asked):
    return api.get(f"/api/studies/{study.pk}/scores", {"measure": measure} | asked).json()


def values(api, study, measure="map", **asked):
    return [run["score"] for run in scores(api, study, measure, **asked)["runs"]]


@pytest.mark.parametrize("at_once", [True, False])
def test_complete_truth_is_exact_for_later_runs_until_it_is_set_aside(
    bare, owner, owner_client, api, monkeypatch, at_once
):
    if not at_once:
        monkeypatch.setattr(updates, "TOPICS_AT_ONCE", 1)
        monkeypatch.setattr(updates, "RESULTS_AT_ONCE", 0)
        monkeypatch.setattr(updates, "LABELS_AT_ONCE", 0)
    change_settings(bare, assessors_per_image=2)
    add_run(bare, owner, "red/1 blue/1 red/2 blue/2")
    topic, assessor = bare.topics.get(), Assessor(bare, "assessor")
    assert len(assessor.page(topic)["tiles"]) == 4
    preview = upload(owner_client, bare, POSITIVES)
    assert "Say first what the other pictures are" in preview.text
    assert "2 more pictures now in the pool will be not relevant" in choose(preview, complete="true").text
    confirm(preview, complete="true")
    add_run(bare, owner, "green/1 red/2 green/2 green/3", "later")
    found = scores(api, bare)
    assert (found["provisional"], found["limits"], found["judged"]) == (False, None, 7)
    assert values(api, bare) == pytest.approx([5 / 6, 0.25])
    assert "what it does not list is not relevant" in page(owner_client, "results", bare)
    assert assessor.page(topic)["tiles"] == []
    assert (Judgment.objects.count(), PoolItem.objects.count()) == (2, 7)

    switch(owner_client, bare, "qrels.txt")
    builders.run_jobs()
    assert (labels(), len(assessor.page(topic)["tiles"])) == ({}, 7)
    switch(owner_client, bare, "qrels.txt", restore="")
    builders.run_jobs()
    assert values(api, bare) == pytest.approx([5 / 6, 0.25])


def test_a_person_overrules_complete_truth_either_way(bare, owner, api):
    add_run(bare, owner, "red/1 blue/1 red/2 blue/2")
    send(api, bare, POSITIVES + "red 0 blue/2.jpg 0\n", complete=True)
    ids, topic = dict(bare.images.values_list("name", "pk")), bare.topics.get()
    said = {"red/1": "not_relevant", "red/2": "cannot_judge", "blue/1": "relevant", "blue/2": "relevant"}
    record(topic, [(ids[f"{name}.jpg"], Mark(verdict)) for name, verdict in said.items()], owner)
    assert labels() == {"red/1.jpg": False, "red/2.jpg": True, "blue/1.jpg": True, "blue/2.jpg": True}
    record(topic, [(ids[f"{name}.jpg"], Mark("undone")) for name in said], owner)
    assert labels() == {"red/1.jpg": True, "red/2.jpg": True, "blue/1.jpg": False, "blue/2.jpg": False}


def test_complete_truth_says_nothing_of_later_images_or_after_a_send_back(bare, owner, api):
    send(api, bare, POSITIVES + "red 0 red/3.jpg junk\n", complete=True)
    add_images(bare.collection_id, [Record("new.jpg")])
    take_in_images(bare, owner)
    add_run(bare, owner, "red/3 new blue/1 red/1")
    assert [scores(api, bare)[key] for key in ("pool", "judged")] == [3, 2]
    topics.revise(bare.topics.get(), owner, title="red", criteria="Other", send_back=True)
    assert [scores(api, bare)[key] for key in ("pool", "judged")] == [4, 0]


def test_a_near_copy_that_complete_truth_does_not_list_counts(bare, owner, api):
    builders.run_jobs()
    Query.objects.update(near_copies=[bare.images.get(name="blue/1.jpg").pk])
    add_run(bare, owner, "blue/1 red/1 red/2")
    send(api, bare, POSITIVES)
    assert values(api, bare) == [1]
    send(api, bare, POSITIVES, complete=True)
    assert values(api, bare) == pytest.approx([(1 / 2 + 2 / 3) / 2])


@pytest.mark.parametrize(
    ("truth", "ranking", "expected"),
    [
        (
            POSITIVES + "red 0 red/3.jpg junk\n",
            "red/3 red/1 blue/1 red/2",
            [0.833333, 0.791667, 0.5, 0.666667],
        ),
        ("red 0 red/1.jpg 1\n", "blue/1 red/1", [0.5, 0.25, 0, 0.5]),
        (POSITIVES, "red/1 red/2 blue/1", [1, 1, 1, 1]),
    ],
)
def test_the_papers_figures_on_results_in_a_snapshot_the_gate_and_the_export(
    bare, owner, owner_client, api, truth, ranking, expected, tmp_path, capsys
):
    change_settings(bare, depth=3)
    add_run(bare, owner, ranking)
    send(api, bare, truth, complete=True)
    names, snapshot = ["map", "AP_trapezoid", "MAP@R", "mP@5"], freeze(bare, "paper", owner)
    expected = pytest.approx(expected, abs=1e-6)
    assert [values(api, bare, name)[0] for name in names] == expected
    assert "lower than a paper" not in page(owner_client, "results", bare, measure="AP_trapezoid")

    candidate = SimpleUploadedFile("new", run_file(f"green/1 {ranking}"))
    job = api.post(f"/api/studies/{bare.pk}/gate", {"baseline": "mine", "file": candidate}).json()
    builders.run_jobs()
    gate = api.get(f"/api/jobs/{job['id']}").json()["result"]
    add_run(bare, owner, f"green/1 {ranking}", "new")
    assert [gate["baseline"], gate["candidate"]] == pytest.approx(values(api, bare))
    assert gate["verdict"] == "level"

    unzipped(owner_client, bare, "trec.zip").extractall(tmp_path)
    flags = [part for name in names for part in ("-m", name)]
    evaluate.main([str(tmp_path / "qrels.txt"), str(min(tmp_path.glob("runs/*mine*"))), "--json", *flags])
    [mean] = [run["mean"] for run in json.loads(capsys.readouterr().out)["runs"].values()]
    assert [mean[name] for name in names] == expected

    caveats = scores(api, bare)["caveats"]
    switch(owner_client, bare, "gt")
    assert [values(api, bare, name, snapshot=snapshot.pk)[0] for name in names] == expected
    assert scores(api, bare, snapshot=snapshot.pk)["caveats"][0] == caveats[0]


def test_each_set_up_has_its_own_positives_and_ignored_images(bare, owner, owner_client, api):
    add_run(bare, owner, "red/3 red/2 blue/1 red/1 blue/2 blue/3 blue/4")
    assert "Choose the set-up" in send(api, bare, REVISITED)["error"]
    for setup, expected in {"easy": 0.25, "medium": 0.791667, "hard": 1}.items():
        preview = upload(owner_client, bare, REVISITED)
        assert "Which set-up?" in preview.text
        earlier = bare.judges.filter(counts=True).first()
        choices = {"setup": setup, "replaces": earlier.pk if earlier else ""}
        assert choose(preview, **choices).context["chosen"].complete
        confirm(preview, **choices)
        found = scores(api, bare, "AP_trapezoid")
        assert found["runs"][0]["score"] == pytest.approx(expected, abs=1e-6)
        assert (found["pool"], found["judged"]) == (4, 4)
        assert found["caveats"][0].startswith(f"Set-up: {setup.title()}.")
    switch(owner_client, bare, "qrels.txt (Hard)")
    pooled = PoolItem.objects.filter(pooled=True).values_list("image__name", flat=True)
    assert sorted(pooled) == ["blue/1.jpg", "red/1.jpg", "red/2.jpg", "red/3.jpg"]


def test_a_set_up_shows_the_papers_measure_and_others_say_what_they_include(collection, owner, api):
    study = builders.bare_study(collection, owner, queries=1, folders=["red", "blue"], depth=4)
    run = run_file("red/1 blue/1 red/2") + b"blue Q0 blue/1.jpg 1 1 t\n"
    accept_runs(study, stage_runs(study, [("run", io.BytesIO(run))]), ["mine"], owner)
    send(api, study, json.dumps(json.loads(REVISITED) | {"blue": {"easy": ["blue/1"]}}), setup="hard")
    send(api, study, "blue 0 blue/2.jpg 0")
    usual, plain = scores(api, study, ""), scores(api, study, "map")
    assert (usual["measure"], usual["runs"][0]["score"]) == ("AP_trapezoid", 0.25)
    assert "includes" not in str(usual["caveats"])
    assert plain["runs"][0]["score"] == 0.25
    assert "includes 1 query without a relevant image" in str(plain["caveats"])


def test_results_says_where_the_depth_falls_short_of_a_papers_figure(bare, owner, api):
    def short():
        said = {
            name: " ".join(scores(api, bare, name)["caveats"]) for name in ("AP_trapezoid", "MAP@R", "P@1")
        }
        return [name for name, text in said.items() if "lower than a paper's figure" in text]

    add_run(bare, owner, "red/1 blue/1 blue/2 blue/3 red/2")
    send(api, bare, POSITIVES, complete=True)
    for depth, expected in {1: ["AP_trapezoid", "MAP@R"], 4: ["AP_trapezoid"], 5: []}.items():
        change_settings(bare, depth=depth)
        assert short() == expected


def test_queries_of_one_topic_cannot_have_different_truths(collection, owner, api):
    study = builders.bare_study(collection, owner, folders=["red"])
    each_other = "red/0.jpg 0 red/1.jpg 1\nred/1.jpg 0 red/0.jpg 1\nred/0.jpg 0 red/0.jpg junk\n"
    one_more = each_other + "red/0.jpg 0 red/2.jpg 1\n"
    assert (
        "line 4: “red/2.jpg” is listed for this query" in send(api, study, one_more, complete=True)["error"]
    )
    assert (
        "line 5: “red/2.jpg” is ignored"
        in send(api, study, one_more + "red/1.jpg 0 red/2.jpg junk\n")["error"]
    )
    assert send(api, study, each_other, complete=True)["matched"]["ignored"] == 0
    assert labels() == {"red/0.jpg": True, "red/1.jpg": True}


def test_the_same_truth_comes_in_once_and_exported_labels_keep_what_is_ignored(
    bare, owner, owner_client, api
):
    add_run(bare, owner, "red/3 red/1")
    for _ in range(2):
        send(api, bare, POSITIVES + "red 0 red/3.jpg junk\n", complete=True)
    assert [one["complete"] for one in api.get(f"/api/studies/{bare.pk}/imports").json()["items"]] == [True]
    exported = page(owner_client, "exchange-export", bare, "labels.csv")
    assert send(api, bare, exported, preview=True)["matched"]["ignored"] == 1
    assert unzipped(owner_client, bare, "trec.zip").read("ignored.txt").split()[2:] == [b"red/3.jpg", b"junk"]
