"""Speed of an engine's run, from queued to scored.

A real Meilisearch holds 20,000 generated titles, and is asked 2,000 queries for 100 results each. The bare
loop sends the same requests over one open connection, and parses each answer. Relevue is a served site on
SQLite with the engine's default settings, which ask four queries at a time. Its time runs from the request
that queues the run until the API has given the run's nDCG@10. The study has depth 10, and earlier labels for
half of the first run's pool.
"""

import http.client
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import compile_product, publish, table
from benchmarks.meilisearch import Meilisearch
from benchmarks.site import Site, eventually
from benchmarks.visitor import Visitor

IMAGES = 20_000
QUERIES = 2000
SEARCH = "/indexes/titles/search"


def generated() -> tuple[list[dict], list[str]]:
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)) for _ in range(1000)]
    titles = [" ".join(words[at] for at in row) for row in random.integers(len(words), size=(IMAGES, 8))]
    documents = [{"id": n, "file": f"{n}.jpg", "title": title} for n, title in enumerate(titles)]
    return documents, [" ".join(title.split()[:3]) for title in titles[:QUERIES]]


def bare_loop(engine: Meilisearch, texts: list[str]) -> dict[str, list[str]]:
    connection, answers = http.client.HTTPConnection("127.0.0.1", engine.port), {}
    for text in texts:
        connection.request("POST", SEARCH, json.dumps({"q": text, "limit": 100}).encode(), engine.headers)
        answers[text] = [hit["file"] for hit in json.load(connection.getresponse())["hits"]]
    connection.close()
    return answers


def prepare(answers_file: str, engine_url: str) -> None:
    """Runs inside the site, and prints the study's id and a token."""
    from django.contrib.auth.models import User
    from django.db import transaction

    from benchmarks.many_topics import make_collection
    from cbir_site.accounts.people import create_token
    from judging.judgments import bulk
    from judging.setup.query_sets import QueryRow, add_query_set
    from judging.setup.services import create_study
    from judging.studies.models import Judge, Query
    from retrieval.collections.hosts import list_host

    answers = json.loads(Path(answers_file).read_text())
    owner = User.objects.create_superuser("owner")
    study = create_study("engine", make_collection(IMAGES), owner, depth=10)
    add_query_set(study, [QueryRow(text=text) for text in answers], owner)
    images, topics = (
        dict(study.images.values_list("name", "pk")),
        dict(Query.objects.values_list("text", "topic")),
    )
    rows = [
        (topics[text], images[name], images[name] % 2) for text in answers for name in answers[text][:10:2]
    ]
    with transaction.atomic():
        Judge.objects.create(study=study, origin="earlier")
        bulk.relabel(sorted(topics.values()), bulk.add_imported(rows, "earlier", None))
    list_host(engine_url)
    print(study.pk, create_token(owner, "benchmark"))


def queued_to_scored(api: Visitor, study: str, engine_id: int) -> float:
    start = time.perf_counter()
    run = api.post(f"{study}/engines/{engine_id}/runs", {})

    def is_done(job: dict) -> bool:
        if job["state"] == "failed":
            raise RuntimeError(job["error"])
        return job["state"] == "done"

    def is_scored() -> bool:
        api.connection.request("GET", f"{study}/scores?measure=nDCG@10", headers=api.headers)
        scores = json.load(api.connection.getresponse())
        return any(one["id"] == run["id"] and one["score"] for one in scores.get("runs", []))

    eventually(lambda: is_done(json.loads(api.get(f"/api/jobs/{run['job_id']}"))))
    eventually(is_scored)
    return time.perf_counter() - start


def measure(folder: Path) -> list[list[str]]:
    documents, texts = generated()
    with Meilisearch(folder / "meilisearch") as engine:
        engine.index("titles", documents, searchableAttributes=["title"])
        (answers := folder / "answers.json").write_text(json.dumps(bare_loop(engine, texts)))
        site = Site(folder / "site")
        code = f"from benchmarks.engine_speed import prepare; prepare({str(answers)!r}, {engine.url!r})"
        study_id, token = site.python(code).split()
        with site:
            api, study = Visitor(site, 0, ""), f"/api/studies/{study_id}"
            api.headers = {"Authorization": f"Bearer {token}"}
            start = time.perf_counter()
            bare_loop(engine, texts)
            bare = time.perf_counter() - start
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(lambda part: bare_loop(engine, texts[part::4]), range(4)))
            four = time.perf_counter() - start - bare
            secret = {"Authorization": engine.headers["Authorization"]}
            given = {
                "preset": "meilisearch",
                "url": engine.url + SEARCH,
                "id_path": "file",
                "headers": secret,
            }
            engine_id = api.post(f"{study}/engines", {"name": "titles", **given})["id"]
            first, again = (queued_to_scored(api, study, engine_id) for _ in range(2))
    times = [
        ("The bare loop", bare, ""),
        ("Four bare loops at once", four, ""),
        ("Relevue, the first run", first, "≤ 2×"),
        ("Relevue, run again", again, "≤ 2×"),
    ]
    return [[name, f"{seconds:.1f} s", f"{seconds / bare:.2f}×", target] for name, seconds, target in times]


if __name__ == "__main__":
    compile_product()
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(Path(scratch))
    publish(__file__, __doc__, table(["2,000 queries", "Time", "Against the bare loop", "Target"], rows))
