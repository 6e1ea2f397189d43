"""The part of topics_speed that runs inside the site: it visits every page of a study, and prints JSON."""

import json
import time
from collections.abc import Iterator

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import many_topics
from cbir_site.accounts.people import create_token
from judging.judgments.recording import Mark, record
from judging.runs.models import Engine
from judging.scoring import snapshots
from judging.scoring.tables import KEPT
from judging.studies.models import Study
from tests.cbir_site.rules import routes


def make(topics: int, judged: float) -> None:
    owner, _ = User.objects.get_or_create(username="owner", defaults={"is_superuser": True})
    study = many_topics.make_study(owner, topics, judged=judged)
    study.runs.update(engine=Engine.objects.create(study=study, name="engine"))
    snapshots.freeze(study, "frozen", owner)


def addresses(study: Study) -> Iterator[tuple[str, str]]:
    topic = study.topics.earliest("pk")
    known = {"study_id": study.pk, "topic_id": topic.pk, "query_id": topic.queries.get().pk}
    known["run_id"] = study.runs.earliest("pk").pk
    names = {reverse(name): name for name in ("studies", "judge-queue")}
    for name, parameters in routes():
        if "study_id" in parameters and set(parameters) <= set(known):
            names.setdefault(reverse(name, kwargs={key: known[key] for key in parameters}), name)
    yield from ((name, url) for url, name in names.items())
    yield "results-across, alone", reverse("results-across", args=[study.pk]) + "?chosen=1"
    results = reverse("results", args=[study.pk])
    yield "results, filtered and sorted", f"{results}?find=1&tag=head&order=spread"
    topics = reverse("topics", args=[study.pk])
    yield "topics, filtered and sorted", f"{topics}?find=1&tag=head&order=title"
    yield "search", reverse("search", args=[study.collection_id])
    yield "results, a snapshot", f"{results}?snapshot={study.snapshots.get().pk}"


def main(wanted: str = "") -> None:
    """Of the newest study, and of the pages whose names hold `wanted`."""
    owner, study = User.objects.get(username="owner"), Study.objects.latest("pk")
    client = Client(
        SERVER_NAME="localhost", headers={"Authorization": f"Bearer {create_token(owner, 'timing')}"}
    )
    client.force_login(owner)
    item = study.topics.earliest("pk").items.earliest("pk")
    marks = [Mark("relevant"), Mark("not_relevant")]
    # Imports and templates are loaded once in a process, whatever the size of its studies.
    client.get(reverse("results-significance", args=[study.pk]))
    pages = {}
    for name, url in addresses(study):
        if wanted not in name:
            continue
        KEPT.clear()
        started = time.perf_counter()
        response = client.get(url, follow=True)
        size, cold = len(response.getvalue()), time.perf_counter() - started
        if response.status_code != 200:
            continue
        marks.reverse()
        record(item.topic, [(item.image_id, marks[0])], owner)
        with CaptureQueriesContext(connection) as queries:
            started = time.perf_counter()
            client.get(url, follow=True).getvalue()
            warm = time.perf_counter() - started
        download = "attachment" in response.get("Content-Disposition", "")
        kind = "download" if download else "page" if "html" in response["Content-Type"] else "data"
        pages[name] = {
            "url": url,
            "kind": kind,
            "cold": cold,
            "warm": warm,
            "bytes": size,
            "queries": len(queries),
        }
    print(json.dumps(pages))
