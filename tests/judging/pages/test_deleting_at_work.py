"""Deleting a study or a topic while people mark and runs finish. Only PostgreSQL lets them overlap."""

import random
import threading
import time
import uuid
from contextlib import closing
from functools import partial

import pytest
from django.db import connections
from django.test import Client
from django.urls import reverse

from benchmarks import many_topics
from cbir_common.errors import Deleted
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.judgments.marks import Mark
from judging.judgments.recording import record
from judging.pages.deletion import delete_study
from judging.runs import updates
from judging.setup.topics import delete_topic
from judging.studies.models import Study
from tests.requirements import POSTGRES

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL"),
]


@pytest.mark.parametrize("delay", [0.02, 0.1, 0.3])
def test_the_only_error_is_that_it_was_deleted(owner, delay):
    study = many_topics.make_study(owner, 4, runs=2, judged=0, collection=many_topics.make_collection(200))
    topics, images = list(study.topics.all()), list(study.images.values_list("pk", flat=True))
    stop, faults = threading.Event(), []

    def repeat(action):
        with closing(connections["default"]):
            while not stop.is_set():
                try:
                    action()
                except Deleted:
                    time.sleep(0.01)
                except Exception as error:
                    faults.append(error)

    def judge_blind(topic, client):
        headers = {"content_type": "application/json", "headers": {"Accept": "application/json"}}
        page = client.post(f"{reverse('topic', args=[study.pk, topic.pk])}judge/page", {}, **headers)
        assert page.status_code in (200, 404), page.text
        marks = [
            {"key": uuid.uuid4().hex, "tile": one["tile"], "verdict": "relevant"}
            for one in page.json().get("tiles", [])
        ]
        if marks and topic == topics[0]:
            answer = client.post("/judge/marks", {"user": owner.pk, "marks": marks[:1]}, **headers)
            assert answer.status_code == 200, answer.text

    def signed_in():
        (client := Client()).force_login(owner)
        return client

    actions = [
        partial(judge_blind, topics[0], signed_in()),
        partial(judge_blind, topics[1], signed_in()),
        lambda: record(topics[2], [(random.choice(images), Mark("relevant"))], owner),
        lambda: updates.refresh_pools(study),
    ]
    threads = [threading.Thread(target=repeat, args=[action]) for action in actions]
    for thread in threads:
        thread.start()
    try:
        time.sleep(delay)
        delete_topic(study.topics.get(pk=topics[1].pk))
        time.sleep(delay)
        delete_study(study, study.name)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    while execute(Job.objects.get(kind="tidy.study").pk):
        pass
    assert faults == []
    assert not Study.objects.exists()
