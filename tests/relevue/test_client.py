"""The client against a live site, which also tests the API beneath it."""

import io
import json
import zipfile
from functools import partial

import numpy as np
import pytest
import pytrec_eval

import relevue
from cbir_site import cli
from judging.judgments.models import PoolItem
from relevue import connection

HUES = ("red", "green", "blue")
QUERIES = [{"id": f"q{n}", "text": f"{HUES[n % 3]} thing {n}", "tags": [HUES[n % 3]]} for n in range(9)]
QRELS = {
    query["id"]: {f"{hue}/{n}.jpg": (3 - n) * (hue in query["tags"]) for hue in HUES for n in range(3)}
    for query in QUERIES
}
GOOD = {
    query: {image: grade + 0.01 * at for at, (image, grade) in enumerate(labels.items())}
    for query, labels in QRELS.items()
}
BAD = {query: {image: -score for image, score in scores.items()} for query, scores in GOOD.items()}
NEW = {query: scores | {f"red/{n}.jpg": 9 + n for n in range(3, 8)} for query, scores in GOOD.items()}


def named(name, content):
    return f"{name}.json", json.dumps(content).encode()


def ndcg(run):
    scores = pytrec_eval.RelevanceEvaluator(QRELS, {"ndcg_cut.10"}).evaluate(run)
    return pytest.approx(sum(one["ndcg_cut_10"] for one in scores.values()) / len(scores))


@pytest.fixture
def shop(remote, collection):
    study = remote.create_study("shop", remote.collection("hues"), ["no", "poor", "fair", "exact"], depth=10)
    assert study.add_queries(QUERIES)["new"] == 9
    study.import_runs(named("good", GOOD))
    study.import_labels(named("qrels", QRELS), name="first")
    return study


def test_a_graded_study_of_typed_queries_from_start_to_end(shop, remote, monkeypatch):
    def score():
        return shop.scores("nDCG@10")["runs"][0]["score"]

    monkeypatch.setattr(connection, "PAGE", 4)
    assert [(one["outside_id"], one["tags"]) for one in shop.queries()] == [
        (one["id"], one["tags"]) for one in QUERIES
    ]
    assert shop.import_queries(("q.csv", b"id,text\nq0,red thing 0\nq9,new\n"), preview=True)["known"] == 1
    assert shop.import_runs(named("good", GOOD))["runs"] == [run["id"] for run in shop.runs()]
    shop.import_runs(named("bad", BAD), name="worst")
    assert [run["score"] for run in shop.scores("nDCG@10")["runs"]] == [ndcg(GOOD), ndcg(BAD)]
    monkeypatch.setattr(remote, "get", partial(remote.get, limit=4))
    assert [len(run["queries"]) for run in shop.scores()["runs"]] == [9, 9]
    monkeypatch.undo()
    assert {tag["tag"]: tag["queries"] for tag in shop.scores_by_tag()["tags"]} == dict.fromkeys(HUES, 3)
    assert shop.significance("good")["tests"][0]["runs"][1]["randomisation"] == 2 / 2**9
    assert shop.take_snapshot("first week") in shop.snapshots()
    shop.delete_snapshot("first week")
    shop.withdraw_run("good")
    assert shop.rename_run("worst", "bad")["name"] == "bad"
    assert score() == ndcg(BAD)
    shop.set_aside("first")
    assert score() is None
    shop.set_aside("first", False)
    shop.withdraw_image("red/0.jpg")
    assert shop.withdraw_query("q1")["withdrawn"]
    qrels = shop.export("qrels.txt").decode()
    assert ("red/0.jpg" in qrels, "q1 " in qrels, "q2 " in qrels) == (False, False, True)
    with pytest.raises(relevue.SiteError, match=r"unknown images \(1\), such as none.jpg"):
        shop.import_labels(named("more", {"q0": {"none.jpg": 1, "red/5.jpg": 9}}), grades={9: 3})
    shop.import_labels(named("more", {"q0": {"red/5.jpg": 9}}), grades={9: 3}, replaces="first")
    image = remote.collection("hues").images()[0]
    shop.judge("red thing 0", {image["id"]: 2})
    assert [(one["image"], one["grade"]) for one in shop.judgments()[-2:]] == [
        ("red/5.jpg", 3),
        (image["name"], 2),
    ]
    assert [one["counts"] for one in shop.imports()] == [False, True]
    assert shop.settings(threshold=2)["threshold"] == 2


def test_the_gate_leaves_the_study_alone_unless_it_keeps_the_run(shop, token, tmp_path, monkeypatch, capsys):
    def gate(run, *flags, baseline="good"):
        (path := tmp_path / "candidate.json").write_text(json.dumps(run))
        site = shop.url.partition("/studies")[0]
        monkeypatch.setattr(
            "sys.argv", ["relevue", "gate", site, "shop", "--baseline", baseline, str(path), *flags]
        )
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    monkeypatch.setenv("RELEVUE_TOKEN", token)
    items = PoolItem.objects.count()
    status, printed, _ = gate(BAD, "--json")
    found = json.loads(printed)
    assert (status, found["verdict"], found["losses"]) == (1, "worse", 9)
    assert (found["baseline"], found["candidate"]) == (ndcg(GOOD), ndcg(BAD))
    assert gate(GOOD)[0] == gate(BAD, "--max-drop", "0.9")[0] == 0
    status, _, said = gate(NEW)
    assert (status, "45 unjudged results" in said, "--keep" in said) == (3, True, True)
    assert gate(NEW, "--complete")[0] == 1
    strangers = {query: scores | {f"sku{n}": 9 + n for n in range(5)} for query, scores in GOOD.items()}
    assert gate(strangers)[0] == 3
    assert gate(GOOD, baseline="none") == (2, "", "relevue: The study has no run “none”. It has “good”.\n")
    assert (len(shop.runs()), PoolItem.objects.count()) == (1, items)
    assert gate(NEW, "--keep")[0] == 3
    assert (len(shop.runs()), PoolItem.objects.count()) == (2, items + 45)
    shop.import_labels(named("rest", {query: {f"red/{n}.jpg": 0 for n in range(3, 8)} for query in QRELS}))
    assert gate(NEW, "--keep")[0] == 1
    assert len(shop.runs()) == 2
    monkeypatch.setenv("RELEVUE_TOKEN", "wrong")
    status, _, said = gate(GOOD)
    assert (status, "token" in said) == (2, True)


def test_a_region_study_from_start_to_end(remote, collection):
    def coco(*boxes):
        return {
            "images": [{"id": 1, "file_name": "red/0.jpg"}],
            "categories": [{"id": 1, "name": "spot"}],
            "annotations": [
                {"id": at, "image_id": 1, "category_id": 1} | box for at, box in enumerate(boxes, 1)
            ],
        }

    study = remote.create_study("spots", collection.pk, kind="regions")
    regions, boxes = study.regions, [{"bbox": [10, 10, 40, 30]}, {"bbox": [60, 40, 20, 20]}]
    assert [one["title"] for one in regions.add_classes("stripe", "Stripe")] == ["stripe"]
    assert regions.import_truth(named("truth", coco(*boxes)), preview=True)["new_classes"] == ["spot"]
    assert not study.imports()
    regions.import_truth(named("truth", coco(*boxes)))
    for _ in range(2):
        regions.import_detections(named("found", coco(boxes[0] | {"score": 0.9})))
    (run,) = regions.scores(protocol="voc")["runs"]
    assert (run["name"], run["figures"]["AP"], run["classes"]["spot"]["misses"]) == ("found", 0.5, 1)
    assert [one["bbox"] for one in json.loads(regions.export())["annotations"]] == [
        box["bbox"] for box in boxes
    ]
    assert regions.export("yolo", run=run["id"]).startswith(b"PK")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("red/1.txt", "0 0.5 0.5 0.2 0.2\n")
        archive.writestr("classes.txt", "spot\n")
    yolo = "yolo.zip", packed.getvalue()
    with pytest.raises(relevue.SiteError, match=r"Settle it in `answers`, as backgrounds=empty\|undrawn"):
        regions.import_truth(yolo)
    with pytest.raises(relevue.SiteError, match="The answer to “backgrounds” is one of"):
        regions.import_truth(yolo, answers={"backgrounds": "none"})
    assert regions.import_truth(yolo, answers={"backgrounds": "undrawn"})["summary"] == "1 region on 1 image"


def test_arrays_of_ones_own_vectors_become_a_run(shop, remote):
    names = [image["name"] for image in remote.collection("hues").images()]
    remote.collection("hues").import_vectors("mine", np.eye(len(names)), names)
    wanted = [[GOOD[query].get(name, -1) for name in names] for query in GOOD]
    run = shop.import_query_vectors("mine", wanted, GOOD)["run"]
    assert (run["name"], shop.scores("nDCG@10")["runs"][-1]["score"]) == ("imported.mine", ndcg(GOOD))
