"""Speed of planning and of live estimates.

Generated studies at depth 34, with 12 queries a topic, planned by `assisted` without descriptors, and with
the first 15% of each topic's queue labelled. The Results page is fetched through Django's test client, after
a new judgment each time, so nothing that depends on that topic is cached. Page times are medians.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import publish, table
from benchmarks.site import Site

SIZES = ((3, 6), (14, 5), (40, 50))


def measure() -> None:
    """Runs inside the site, and prints the table's rows as JSON."""
    from django.test import Client
    from django.urls import reverse

    from benchmarks.estimates_study import judge_at_once
    from benchmarks.results_study import make_collection, make_study, milliseconds
    from cbir_common.jobs.models import Job
    from cbir_common.jobs.work import execute
    from judging.judgments.models import PoolItem
    from judging.judgments.recording import Mark, record
    from judging.pooling import planning, services
    from judging.scoring.run_sets import run_set_of
    from judging.studies.revisions import raise_revision

    owner, collection = make_collection()
    (client := Client(SERVER_NAME="localhost")).force_login(owner)

    def jobs(key: str) -> None:
        for job in Job.objects.filter(state="queued", key__startswith=key):
            execute(job.pk)

    def row(runs: int, topics: int) -> list[str]:
        study = make_study(collection, owner, runs, topics)
        items = PoolItem.objects.filter(topic__study=study)
        items.update(label=None, grade=None, needed=1)
        services.choose_strategy(study, "assisted")
        jobs("plan")
        for topic in study.topics.all():
            first = topic.items.filter(priority__lt=0.15 * topic.items.count())
            ids, draws = map(np.array, zip(*first.values_list("pk", "overlap_draw"), strict=True))
            judge_at_once(owner, study, ids, (draws < 0.3).astype(int))
            raise_revision(topic.pk)
        planning.queue_planning(study)
        planned = milliseconds(lambda: jobs("plan"), repeats=1)
        by_job = Job.objects.filter(state="queued", key__startswith="estimate").exists()
        estimated = milliseconds(lambda: jobs("estimate"), repeats=1)

        def judge() -> None:
            item = items.filter(label=None).earliest("topic", "priority")
            record(item.topic, [(item.image_id, Mark("relevant"))], owner, "blind")

        def fetch() -> None:
            if b"Estimated MAP" not in client.get(reverse("results", args=[study.pk])).content:
                raise RuntimeError("the page shows no estimate")

        fetch()
        page = milliseconds(fetch, judge, 5)
        sizes = [f"{runs} × {topics}", f"{run_set_of(study).pool_size:,}"]
        return [
            *sizes,
            f"{page:.0f} ms",
            "≤ 300 ms",
            f"{planned:.0f} ms",
            f"{estimated:.0f} ms" if by_job else "in the page",
        ]

    print(json.dumps([row(*size) for size in SIZES]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = Site(Path(folder) / "site").python("from benchmarks.pooling_speed import measure; measure()")
    header = [
        "Runs × topics",
        "Pool",
        "Results page",
        "Target",
        "Planning every topic again",
        "Estimating job",
    ]
    publish(__file__, __doc__, table(header, json.loads(rows)))
