"""The part of results_speed that runs inside the site: it makes the study, measures, and prints JSON."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pytrec_eval
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.evaluation.measures import measure
from judging.judgments.models import PoolItem
from judging.judgments.recording import Mark, record
from judging.pooling.planning import queue_planning
from judging.runs import updates
from judging.runs.services import new_run, store_rankings
from judging.scoring.run_sets import RunSet, run_set_of
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query, Study
from retrieval.collections.models import Blob, Collection, Image

IMAGES, QUERIES, CANDIDATES = 20_000, 12, 2500
MAP = measure("MAP")


def make_study(collection: Collection, owner: User, runs: int, topics: int, depth: int = 34) -> Study:
    random = np.random.default_rng(0)
    ids = np.array(collection.images.values_list("pk", flat=True))
    study = create_study(f"{runs} runs", collection, owner, depth=depth)
    made = [create_topic(study, f"Topic {number}") for number in range(topics)]
    candidates = {topic.pk: random.choice(ids, CANDIDATES, replace=False) for topic in made}
    queries = Query.objects.bulk_create(
        Query(topic=topic, name=f"{n}", text=f"{n}") for topic in made for n in range(QUERIES)
    )
    for number in range(runs):
        run = new_run(study, f"run {number}", owner, finished=timezone.now())
        answers = {
            query.pk: (random.choice(candidates[query.topic_id], depth, replace=False), -np.arange(depth))
            for query in queries
        }
        store_rankings(run, answers)
    updates.refresh_pools(study)
    items = PoolItem.objects.filter(topic__study=study)
    items.update(label=False, grade=0, needed=0)
    items.filter(overlap_draw__lt=0.3).update(label=True, grade=1)
    return study


def milliseconds(work: Callable[[], object], before: Callable[[], object] = list, repeats: int = 9) -> float:
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def rescoring(run_set: RunSet) -> dict[str, float]:
    table = run_set.tables[0]
    labels = dict(zip(map(str, table.labelled), table.relevant.astype(int).tolist(), strict=True))
    qrels = {str(query): labels for query in table.query_ids}
    runs = [
        {
            query: {str(image): -float(rank) for rank, image in enumerate(row)}
            for query, row in zip(qrels, rows, strict=True)
        }
        for rows in table.images
    ]

    def ours() -> np.ndarray:
        # A copy of the table remembers nothing.
        return replace(run_set, tables=[replace(table)], earlier_blocks=()).scores(MAP)

    def theirs() -> list[dict[str, dict[str, float]]]:
        evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"map"})
        return [evaluator.evaluate(run) for run in runs]

    np.testing.assert_allclose(
        ours(), [[run[query]["map"] for query in qrels] for run in theirs()], atol=1e-9
    )
    return {"ours": milliseconds(ours, repeats=51), "theirs": milliseconds(theirs)}


def make_collection() -> tuple[User, Collection]:
    owner = User.objects.create_user("owner")
    collection = Collection.objects.create(name="generated", image_count=IMAGES)
    blob = Blob.objects.create(digest="0" * 64, width=1, height=1, size=1)
    Image.objects.bulk_create(Image(collection=collection, name=f"{n}.jpg", blob=blob) for n in range(IMAGES))
    return owner, collection


def main() -> None:
    owner, collection = make_collection()
    small, large = make_study(collection, owner, 2, 2), make_study(collection, owner, 40, 50)
    (client := Client(SERVER_NAME="localhost")).force_login(owner)

    def get(study: Study, name: str = "results", *args: int) -> None:
        if (status := client.get(reverse(name, args=[study.pk, *args])).status_code) != 200:
            raise RuntimeError(f"{name} answered {status}")

    def query_count(study: Study) -> int:
        judge(study)
        with CaptureQueriesContext(connection) as queries:
            get(study)
        return len(queries)

    def judge(study: Study = large) -> None:
        item = PoolItem.objects.filter(topic=study.topics.earliest("pk"), label=False).earliest("pk")
        record(item.topic, [(item.image_id, Mark("relevant"))], owner)

    get(small)
    cold = milliseconds(lambda: get(large), repeats=1)
    topic = large.topics.earliest("pk")
    pages = {
        "Results": milliseconds(lambda: get(large), judge),
        "One topic": milliseconds(lambda: get(large, "results-topic", topic.pk), judge),
        "Precision and recall": milliseconds(lambda: get(large, "results-curves"), judge, 5),
        "Two runs": milliseconds(lambda: get(large, "results-compare"), judge, 5),
        "Significance": milliseconds(lambda: get(large, "results-significance"), judge, 3),
    }
    run_set = run_set_of(large)
    figures = {"cold": cold, "pages": pages, "queries": [query_count(small), query_count(large)]}
    figures["reloading"] = milliseconds(lambda: run_set_of(large).scores(MAP), judge)
    figures |= rescoring(run_set) | {"labels": run_set.pool_judged}
    PoolItem.objects.filter(topic__study=large, priority__gt=0.5).update(label=None, grade=None, needed=1)
    large.topics.update(revision=F("revision") + 1)
    get(large)
    pages["Results, half judged, until the worker has made its first estimates"] = milliseconds(
        lambda: get(large), judge, 3
    )
    queue_planning(large)
    while job := Job.objects.filter(state="queued").first():
        execute(job.pk)
    get(large)
    pages["Results, half judged, with estimates"] = milliseconds(lambda: get(large), judge)
    print(json.dumps(figures))
