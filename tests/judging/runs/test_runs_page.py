import re

import numpy as np
from django.urls import reverse

from cbir_common.extras import with_remedy
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.runs.offer import offer_for
from judging.setup.services import create_study
from retrieval.engine.descriptors import neural
from retrieval.indexes.importing import import_vectors
from tests.cbir_site.api.conftest import client_for


def ticked(client, study):
    return re.findall(
        r'name="methods" value="([^"]+)" checked', client.get(reverse("runs", args=[study.pk])).text
    )


def test_three_methods_are_ticked_until_the_study_has_runs(study, owner, owner_client):
    fresh = create_study("fresh", study.collection, owner)
    assert ticked(owner_client, fresh) == ["color", "texture", "classic"]
    assert ticked(owner_client, study) == []


def test_the_studys_question_decides_what_comes_first(collection, owner, owner_client, tmp_path):
    engine, vectors = (create_study(one, collection, owner, question=one) for one in ("engine", "vectors"))
    assert offer_for(engine).sources == ["engine", "methods", "file"]
    assert ticked(owner_client, engine) == ticked(owner_client, vectors) == []
    assert "has none of your vectors" in owner_client.get(reverse("runs", args=[vectors.pk])).text
    np.save(tmp_path / "mine.npy", np.eye(collection.images.count()))
    (tmp_path / "mine.txt").write_text("\n".join(collection.images.values_list("name", flat=True)))
    import_vectors(collection, "mine", tmp_path / "mine.npy", tmp_path / "mine.txt")
    assert ticked(owner_client, vectors) == ["imported.mine"]


def test_only_an_administrator_is_told_to_run_pip(study, owner, owner_client, admin_client, monkeypatch):
    monkeypatch.setattr(neural, "find_spec", lambda name: None)
    page = reverse("runs", args=[study.pk])
    owner_client.post(page, {"methods": "dinov2"})
    while job := Job.objects.filter(state="queued").order_by("pk").first():
        execute(job.pk)
    failed = study.runs.get(method="dinov2")
    answers = [
        owner_client.get(page),
        owner_client.get(failed.get_absolute_url()),
        client_for(owner).get(reverse("api:get_job", args=[failed.job_id])),
        owner_client.post(reverse("guesses-built-in", args=[study.pk]), follow=True),
        owner_client.get(reverse("search", args=[study.collection_id]), {"text": "red"}),
    ]
    for answer in answers:
        assert "An administrator can add them" in answer.text and "pip install" not in answer.text
    assert "pip install" in admin_client.get(page).text
    assert with_remedy(neural.missing()).endswith('pip install ".[deep]"')
