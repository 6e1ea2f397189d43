"""The part of pages_speed that runs inside the site: it makes a study, visits every URL, and prints JSON."""

import json
from functools import partial

import numpy as np
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from benchmarks.harness import median_seconds
from cbir_site.accounts.people import create_token
from judging.judgments import queue
from judging.judgments.recording import Mark, record
from judging.runs import updates
from judging.runs.services import new_run, store_rankings
from judging.setup.members import set_role
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query, Study
from retrieval.collections.models import Collection
from tests.builders import run_jobs
from tests.cbir_site.rules import routes

RUNS, QUERIES, CANDIDATES, ASSESSORS = 40, 4, 7000, 30

JUDGE = """
INSERT INTO judging_judgment
    (key, item_id, assessor_id, verdict, source, origin, note, criteria_version, seconds, created)
SELECT {key}, i.id, u.id,
    CASE WHEN (i.image_id %% 4 = 0) <> ((i.image_id + 7 * u.id) %% 19 = 0)
        THEN 'relevant' ELSE 'not_relevant' END,
    'blind', '', '', 1, 2, CURRENT_TIMESTAMP
FROM judging_poolitem i JOIN auth_user u ON u.id > 1 AND u.id %% 10 = i.id %% 10 WHERE i.priority < %s
"""
NEW_KEY = {"sqlite": "lower(hex(randomblob(16)))", "postgresql": "gen_random_uuid()"}
ASSIGN = """
INSERT INTO judging_assignment
    (token, item_id, topic_id, assessor_id, page, lease_ends, verdict, judged, audit)
SELECT key, item_id, topic_id, assessor_id, key, created, verdict, created, false
FROM judging_judgment JOIN judging_poolitem i ON i.id = item_id
"""


def make_study(collection: Collection, owner: User, topics: int) -> Study:
    random = np.random.default_rng(0)
    images = dict(collection.images.values_list("pk", "blob"))
    study = create_study("large", collection, owner, assessors_per_image=3)
    for number in range(ASSESSORS):
        set_role(study, User.objects.create_user(f"assessor-{number}"), "assessor")
    made = [create_topic(study, f"Topic {number}") for number in range(topics)]
    candidates = {topic.pk: random.choice(list(images), CANDIDATES, replace=False) for topic in made}
    queries = Query.objects.bulk_create(
        Query(topic=topic, name=f"{image}.jpg", blob_id=images[image], copies=[image], near_copies=[])
        for topic in made
        for image in candidates[topic.pk][:QUERIES].tolist()
    )
    for number in range(RUNS):
        ranked = {
            query.pk: (random.choice(candidates[query.topic_id], 1000, False), -np.arange(1000))
            for query in queries
        }
        with transaction.atomic():
            store_rankings(new_run(study, f"run {number}", owner, finished=timezone.now()), ranked)
    updates.refresh_pools(study)
    with connection.cursor() as cursor:
        cursor.execute(JUDGE.format(key=NEW_KEY[connection.vendor]), [0.9])
        cursor.execute(ASSIGN)
    updates.relabel(study)
    return study


def main(topics: int) -> None:
    owner, collection = User.objects.create_superuser("owner"), Collection.objects.get()
    study = make_study(collection, owner, topics)
    run_jobs()
    topic = study.topics.earliest("pk")
    query, assessor = topic.queries.earliest("pk"), User.objects.get(username="assessor-0")
    arguments = {
        "collection_id": collection.pk,
        "image_id": query.copies[0],
        "study_id": study.pk,
        "topic_id": topic.pk,
        "query_id": query.pk,
        "run_id": study.runs.earliest("pk").pk,
        "size": "thumb",
        "name": "qrels.txt",
    }
    client = Client(
        SERVER_NAME="localhost", headers={"Authorization": f"Bearer {create_token(owner, 'timing')}"}
    )
    client.force_login(owner)
    unjudged = iter(topic.items.filter(label=None).values_list("image", flat=True))
    statuses = []

    def get(url: str) -> None:
        statuses.append((response := client.get(url)).status_code)
        response.getvalue()

    def again(url: str) -> float:
        record(topic, [(next(unjudged), Mark("relevant"))], owner)
        return median_seconds(partial(get, url), 1)

    times = {}
    for name, parameters in routes():
        if set(parameters) <= set(arguments):
            url = reverse(name, kwargs={key: arguments[key] for key in parameters})
            url += f"?image={arguments['image_id']}" if name == "search" else ""
            first = median_seconds(partial(get, url), 1)
            if statuses[-1] == 200:
                times[name] = first, min(again(url), again(url)) if first < 1 else again(url)
    duplicates = reverse("collection", args=[collection.pk]) + "?duplicates=1"
    times["collection, duplicates"] = median_seconds(partial(get, duplicates), 1), again(duplicates)
    times["judge-page"] = tuple(median_seconds(partial(queue.page_for, assessor, topic), 1) for _ in range(2))
    print(
        json.dumps({"judgments": sum(user.judgments.count() for user in User.objects.all()), "times": times})
    )
