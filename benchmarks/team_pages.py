"""What `team_speed` runs inside a site. It needs Django."""

import json
import multiprocessing
import time
import uuid
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import many_topics
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import Mark, record
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study
from judging.studies.models import Study
from judging.upkeep import follow_changed_topics

PAGES = """topics team team-judges team-workload team-agreement team-adjudication team-gold team-audit
feedback feedback-profiles feedback-runs feedback-experiments"""


def build(topics: int) -> None:
    """One pooled image in ten gets a second verdict, which differs for a quarter of them."""
    owner = User.objects.get_or_create(username="administrator", defaults={"is_superuser": True})[0]
    study = many_topics.make_study(owner, topics, graded=True)
    items, grades = np.array(PoolItem.objects.filter(overlap_draw__lt=0.1).values_list("pk", "grade")).T
    with transaction.atomic():
        many_topics.insert(
            Judgment,
            key=np.array([uuid.uuid4().hex for _ in items]),
            item=items,
            assessor=np.full(len(items), owner.pk),
            verdict=np.char.add("grade_", np.where(items % 4, grades, abs(grades - 1)).astype(str)),
            source=np.full(len(items), "blind"),
            criteria_version=np.ones(len(items), int),
        )
        PoolItem.objects.filter(overlap_draw__lt=0.025).update(disputed=True)
    print(json.dumps(_addresses(study)))


def _addresses(study: Study) -> dict[str, str]:
    addresses = {name: reverse(name, args=[study.pk]) for name in PAGES.split()}
    return addresses | {
        "topics, filtered and sorted": f"{addresses['topics']}?find=query+1&tag=head&order=title&page=3",
        "topic": study.topics.latest("pk").get_absolute_url(),
        "search": reverse("search", args=[study.collection_id]),
    }


def _visit(address: str) -> dict[str, Any]:
    owner, client = User.objects.get(username="administrator"), Client(SERVER_NAME="localhost")
    client.force_login(owner)
    client.get(reverse("account"))

    def get() -> tuple[float, float, int, int]:
        with CaptureQueriesContext(connection) as queries:
            wall, cpu = time.perf_counter(), time.process_time()
            answer = client.get(address)
            assert answer.status_code == 200, address
            return time.perf_counter() - wall, time.process_time() - cpu, len(answer.content), len(queries)

    cold, warm, item = get(), get(), PoolItem.objects.earliest("pk")
    record(item.topic, [(item.image_id, Mark("grade_1"))], owner)
    return {"cold": cold, "warm": warm, "changed": get()}


def visit_all() -> None:
    """Each page in a process of its own, which has nothing of the study in memory."""
    addresses = _addresses(Study.objects.earliest("pk"))
    connection.close()
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        print(json.dumps(dict(zip(addresses, pool.map(_visit, addresses.values(), 1), strict=True))))


def import_queries(count: int) -> None:
    """Prints the seconds of the import, of its longest transaction, and of the upkeep after it."""
    study = create_study("imported", Study.objects.earliest("pk").collection, None)
    rows = [QueryRow(text=f"typed query {n}", id=f"q{n}", tags=["head"]) for n in range(count)]
    begun, held = [], []

    def note(execute: Any, sql: str, *rest: Any) -> Any:
        if connection.in_atomic_block and len(begun) == len(held):
            begun.append(time.perf_counter())
            transaction.on_commit(lambda: held.append(time.perf_counter() - begun[-1]))
        return execute(sql, *rest)

    start = time.perf_counter()
    with connection.execute_wrapper(note):
        add_query_set(study, rows, None)
    imported = time.perf_counter()
    follow_changed_topics()
    print(json.dumps([imported - start, max(held), time.perf_counter() - imported]))
