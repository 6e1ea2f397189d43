import json
import re
import subprocess
import sys
import threading
import uuid
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, transaction

from benchmarks.harness import ROOT
from benchmarks.site import eventually
from cbir_common.jobs.local import run_here
from cbir_common.jobs.models import Job
from cbir_site.accounts.models import Token
from cbir_site.accounts.people import create_token
from judging.evaluation.measures import measure
from judging.judgments.recording import Mark, record
from judging.scoring.run_sets import run_set_of
from tests.builders import label_by_folder, picture_bytes, run_jobs
from tests.cbir_site.api.conftest import client_for
from tests.judging.judgments.assessors import Assessor
from tests.requirements import POSTGRES

JSON = "application/json"


def upload(name, content):
    return SimpleUploadedFile(name, content)


def run_file(api, study):
    return api.get(f"/api/studies/{study.pk}/exports/qrels.txt").getvalue().decode()


def perfect_run(api, study):
    lines = [line.split() for line in run_file(api, study).splitlines()]
    return "".join(f"{query} Q0 {image} 1 {label} mine\n" for query, _, image, label in lines)


def test_a_whole_study_can_be_made_and_scored(api):
    collection = api.post("/api/collections", {"name": "mine"}, JSON).json()["id"]
    files = [upload(f"{hue}{n}.jpg", picture_bytes(hue, n)) for hue in ("red", "blue") for n in range(4)]
    job = api.post(f"/api/collections/{collection}/images", {"files": files}).json()["id"]
    run_jobs()
    assert api.get(f"/api/jobs/{job}").json()["result"]["added"] == 8
    api.post(f"/api/collections/{collection}/indexes", {"methods": ["color"]}, JSON)
    run_jobs()
    asked = {"files": upload("q.jpg", picture_bytes("red", 9)), "method": "color", "top": 4}
    found = api.post(f"/api/collections/{collection}/search", asked).json()["results"]
    assert {hit["name"][:3] for hit in found} == {"red"}

    study = "/api/studies/" + str(
        api.post("/api/studies", {"name": "s", "collection_id": collection}, JSON).json()["id"]
    )
    topic = f"{study}/topics/" + str(api.post(f"{study}/topics", {"title": "Red"}, JSON).json()["id"])
    api.post(f"{topic}/queries", {"files": upload("q.jpg", picture_bytes("red", 9))})
    api.post(f"{study}/runs", {"methods": ["color"]}, JSON)
    run_jobs()
    assert api.get(f"{study}/scores").json()["runs"][0]["score"] is None
    marks = [{"key": str(uuid.uuid4()), "image_id": hit["id"], "verdict": "relevant"} for hit in found]
    for _ in range(2):
        api.post(f"{topic}/judgments", {"marks": marks}, JSON)
    scores = api.get(f"{study}/scores", {"measure": "P@8"}).json()
    assert (scores["runs"][0]["score"], scores["judged"], scores["provisional"]) == (0.5, 4, True)
    history = api.get(f"{study}/judgments", {"limit": 3, "offset": 2}).json()
    assert (history["count"], [one["assessor"] for one in history["items"]]) == (4, ["owner"] * 2)


def test_an_assessor_is_as_blind_as_on_the_page(study):
    api = client_for(Assessor(study, "assessor-1").user)
    topic = api.get(f"/api/studies/{study.pk}/topics").json()["items"][0]["id"]
    tile = api.post(f"/api/studies/{study.pk}/topics/{topic}/page").json()["tiles"][0]
    assert set(tile) == {"tile", "verdict"}
    assert api.get(f"/api/tiles/{tile['tile']}/large.jpg")["Content-Type"] == "image/jpeg"
    marks = [{"key": str(uuid.uuid4()), "tile": tile["tile"], "verdict": "relevant"}]
    assert api.post("/api/tiles/marks", {"marks": marks}, JSON).json() == {"refused": {}}
    assert study.topics.get(pk=topic).items.filter(label=True, judgments__source="blind").count() == 1


def test_a_token_is_stored_hashed_and_can_be_revoked(owner, owner_client):
    secret = re.search(r"relevue_[\w-]+", owner_client.post("/account/tokens", {"name": "script"}).text)[0]
    assert secret not in str(Token.objects.values().get())
    assert owner_client.get("/api/studies").status_code == 401
    assert owner_client.get("/api/studies", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    owner_client.post(f"/account/tokens/{Token.objects.get().pk}/revoke")
    assert owner_client.get("/api/studies", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_a_run_with_unknown_images_is_refused_unless_that_is_allowed(api, study):
    label_by_folder(study)
    run = perfect_run(api, study)
    content = f"{run}{run.split()[0]} Q0 elsewhere.jpg 1 9 mine\n".encode()
    url = f"/api/studies/{study.pk}/runs/trec"
    assert (
        "unknown images (1), such as elsewhere.jpg"
        in api.post(url, {"files": upload("r", content)}).json()["error"]
    )
    assert api.post(url, {"files": upload("r", content), "preview": True}).json()["job"] is None
    assert api.post(url, {"files": upload("r", content), "allow_unmatched": True}).json()["job"]
    run_jobs()
    assert study.runs.filter(method="").count() == 1


@pytest.mark.django_db(transaction=True)
def test_the_script_in_the_docs_submits_a_run_and_prints_its_map(api, study, owner, live_server, tmp_path):
    label_by_folder(study)
    (tmp_path / "run.txt").write_text(perfect_run(api, study))
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    arguments = [live_server.url, create_token(owner, "docs"), str(study.pk), tmp_path / "run.txt"]
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, text=True
    ) as child:

        def work_until_it_ends():
            with live_server.turn:
                run_jobs()
            return child.poll() is not None

        eventually(work_until_it_ends, pause=0.3)
        assert child.stdout.read().split() == ["mine", "MAP", "1.0"]
    assert run_set_of(study).overall(measure("map"))[-1] == 1


def test_a_search_takes_the_commands_marks_filters_and_re_ranking(api, collection, tmp_path):
    def search(**given):
        return api.post(f"/api/collections/{collection.pk}/search", given).json()

    marks = {"relevant": "blue/1.jpg", "not_relevant": "red/1.jpg"}
    for options in (
        {"rerank": "graph", "keywords": "NOT green"},
        marks | {"rerank": "geometry"},
        {"hue": "330:30"},
    ):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        call_command(
            "search", "hues", str(tmp_path / "hues/red/0.jpg"), "--json", *flags, stdout=(out := StringIO())
        )
        printed, found = json.loads(out.getvalue()), search(images="red/0.jpg", **options)
        assert [hit["name"] for hit in found["results"]] == [
            hit["name"] for hit in printed["queries"]["0.jpg"]
        ]
        assert found["searched"] >= len(found["results"]) > 0
    refined = search(images="red/0.jpg", rerank="graph", **marks)
    assert (refined["results"][0]["name"], refined["provenance"]["method"]) == ("blue/1.jpg", "classic")
    assert {hit["name"][:4] for hit in search(keywords="blue")["results"]} == {"blue"}
    assert "A radius needs" in search(images="red/0.jpg", radius=1)["error"]
    assert "Give a query" in search()["error"]


def test_a_search_says_how_many_uploaded_images_it_cannot_see_yet(api, collection):
    url = f"/api/collections/{collection.pk}"
    api.post(f"{url}/indexes", {}, JSON)
    run_jobs()
    large = picture_bytes("red", 9, (1200, 900), "BMP")
    run_here(Job.objects.get(pk=api.post(f"{url}/images", {"files": upload("new.bmp", large)}).json()["id"]))
    assert api.post(f"{url}/search", {"files": upload("q", large)}).json()["unindexed"] == 1
    run_jobs()
    found = api.post(f"{url}/search", {"files": upload("q", large)}).json()
    assert (found["unindexed"], found["results"][0]["name"]) == (0, "new.bmp")


@pytest.mark.skipif(not POSTGRES, reason="SQLite commits in the order of the ids")
@pytest.mark.django_db(transaction=True)
def test_the_history_waits_for_a_judgment_with_an_earlier_id(api, study, owner):
    (slow, quick, _), image = study.topics.all(), study.images.first().pk
    saving, listed = threading.Event(), threading.Event()

    def is_awaited():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    def save_slowly():
        with transaction.atomic():
            record(slow, [(image, Mark("relevant"))], owner)
            saving.set()
            eventually(lambda: listed.is_set() or is_awaited())
        connection.close()

    (thread := threading.Thread(target=save_slowly)).start()
    eventually(saving.is_set)
    record(quick, [(image, Mark("relevant"))], owner)
    history = api.get(f"/api/studies/{study.pk}/judgments").json()["items"]
    listed.set()
    thread.join()
    assert [one["topic_id"] for one in history] == [slow.pk, quick.pk]
