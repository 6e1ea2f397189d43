"""A run joins a study in the order that its sender means, and once."""

import io
import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.exchange import outside_runs
from judging.exchange.drafts import Draft
from judging.exchange.outside_runs import accept_runs, stage_runs
from judging.runs import pools
from judging.runs.models import Ranking
from judging.setup.outside_ids import query_ids, query_names
from judging.studies.models import Query
from tests import builders
from tests.cbir_site.api.conftest import client_for

NEAREST_FIRST = ["red/1.jpg", "red/2.jpg", "blue/1.jpg"]
DISTANCES = "".join(f"red Q0 {name} {rank} 0.{rank} l2\n" for rank, name in enumerate(NEAREST_FIRST, 1))


@pytest.fixture
def bare(collection, owner):
    return builders.bare_study(collection, owner, queries=1, folders=["red"], depth=10)


def stage(study, *texts):
    return stage_runs(study, [(f"{at}.txt", io.BytesIO(text.encode())) for at, text in enumerate(texts)])


def rankings(study):
    for job in Job.objects.filter(key__startswith="import:", state="queued"):
        execute(job.pk)
    names = dict(study.images.values_list("pk", "name"))
    stored = Ranking.objects.filter(run__study=study).order_by("run").values_list("images", flat=True)
    return [[names[pk] for pk in np.frombuffer(images, pools.IMAGE_ID)] for images in stored]


@pytest.mark.parametrize(("order", "step"), [("rank", 1), ("score", -1)])
def test_the_preview_asks_whether_ranks_or_scores_are_right(owner_client, bare, order, step):
    upload = {"files": SimpleUploadedFile("l2.txt", DISTANCES.encode())}
    url = owner_client.post(reverse("exchange-runs", args=[bare.pk]), upload).url
    assert "Rank 1 has the score 0.1 and rank 2 has the score 0.2" in owner_client.get(url).text
    assert "Choose the order" in owner_client.post(url, {"names": ["l2"]}).text
    assert rankings(bare) == []
    owner_client.post(url, {"names": ["l2"], "order": order})
    assert rankings(bare) == [NEAREST_FIRST[::step]]


def test_the_api_refuses_distances_without_the_choice(owner, bare):
    def send(**form):
        form["files"] = SimpleUploadedFile("l2.txt", DISTANCES.encode())
        return client_for(owner).post(f"/api/studies/{bare.pk}/runs/trec", form).json()

    assert "contradict its scores" in send()["error"]
    assert "rank 1 has the score 0.1" in send(preview=True)["matched"][0]["conflict"]["example"]
    assert rankings(bare) == []
    send(order="rank")
    assert rankings(bare) == [NEAREST_FIRST]


def test_the_choice_comes_before_the_cut_and_leaves_other_files_alone(bare, owner, monkeypatch):
    monkeypatch.setattr(outside_runs, "RUN_LENGTH", 1)
    scores = json.dumps({"red": {"red/3.jpg": 1, "red/4.jpg": 2}})
    accept_runs(bare, stage(bare, DISTANCES, scores), ["l2", "json"], owner, order="rank")
    assert rankings(bare) == [NEAREST_FIRST[:2], ["red/4.jpg", "red/3.jpg"]]


@pytest.mark.parametrize("query", ["red", "blue"])
def test_two_runs_in_one_file_are_refused(bare, query):
    with pytest.raises(InputError, match="Put each run in a file of its own"):
        stage(bare, f"red Q0 red/1.jpg 1 1 one\n{query} Q0 red/2.jpg 1 1 two\n")


def test_a_confirmation_that_overtakes_another_adds_nothing(bare, owner, monkeypatch):
    monkeypatch.setattr(Draft, "discard", lambda draft: None)
    draft = stage(bare, "red\tred/1.jpg\t1\n")
    first = accept_runs(bare, draft, ["mine"], owner)
    Job.objects.filter(pk=first.pk).update(state="cancelled")
    second = accept_runs(bare, draft, ["mine"], owner)
    execute(second.pk)
    assert accept_runs(bare, draft, ["mine"], owner) == second
    Job.objects.filter(pk=first.pk).update(state="queued")
    assert rankings(bare) == [["red/1.jpg"]]
    assert not Job.objects.filter(state="failed").exists()


def test_a_typed_query_keeps_its_words_and_its_id_of_the_first_release(bare):
    texts = ["red daisy 50/70 cm", "70 cm", "red daisy 50 70 cm"]
    queries = [Query.objects.create(topic=bare.topics.get(), name=text, text=text) for text in texts]
    unchanged = [f"red/{queries[1].pk}-70_cm", "red/red_daisy_50_70_cm"]
    assert list(query_ids(queries).values()) == ["red/red_daisy_50~70_cm", *unchanged]
    names = query_names(bare)
    assert [names.one(name) for name in ["red/70_cm", *unchanged]] == [query.pk for query in queries]
