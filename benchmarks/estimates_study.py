"""The part of estimates_speed that runs inside the site. It prints JSON."""

import json
import time
import uuid
from collections.abc import Callable
from functools import partial

import numpy as np
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cbir_common.batches import batched
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.judgments import queue, statements
from judging.judgments.models import PoolItem, Source, verdict_of
from judging.judgments.recording import Mark, record
from judging.pooling.planning import queue_planning
from judging.pooling.services import choose_strategy
from judging.scoring.run_sets import RunSet
from judging.studies.models import Study
from judging.studies.revisions import raise_revisions
from tests.judging.pooling.sampled import add_guesses, unjudged_study

PAGES = ("results", "results-compare", "results-tags", "results-significance", "pooling")


def timed(name: str, work: Callable[[], object]) -> list[str]:
    with CaptureQueriesContext(connection) as queries:
        started, used = time.perf_counter(), time.process_time()
        work()
        seconds = time.perf_counter() - started, time.process_time() - used
    return [name, *(f"{1000 * one:,.0f}" for one in seconds), f"{len(queries):,}"]


def job(key: str) -> None:
    waiting = Job.objects.filter(state="queued", key__startswith=key).latest("pk")
    execute(waiting.pk)
    waiting.refresh_from_db()
    assert waiting.state == "done", waiting.error


@transaction.atomic
def judge_at_once(owner: User, study: Study, item_ids: np.ndarray, grades: np.ndarray) -> None:
    """Writes what judging those items in the grid would."""
    for grade in np.unique(grades).tolist():
        verdict = verdict_of(grade, len(study.scale))
        for ids in batched(item_ids[grades == grade].tolist()):
            PoolItem.objects.filter(pk__in=ids).update(grade=grade, label=grade >= study.threshold, needed=0)
            statements.add_judgments(
                owner.pk, Source.BLIND, "", ((uuid.uuid4().hex, pk, verdict, 1) for pk in ids)
            )


@transaction.atomic
def judge_as_planned(owner: User, study: Study, full: RunSet) -> None:
    wanted = np.array(queue.wanting().filter(topic__study=study).values_list("pk", "topic", "image"))
    places = full.topic_ids.searchsorted(wanted[:, 1])
    grades = np.array(
        [full.tables[at].grades_of(image[None])[0] for at, image in zip(places, wanted[:, 2], strict=True)]
    )
    judge_at_once(owner, study, wanted[:, 0], grades)
    raise_revisions(np.unique(wanted[:, 1]).tolist())


def main(topics: int) -> None:
    owner = User.objects.create_superuser("owner")
    study, full = unjudged_study(owner, topics, runs=10)
    add_guesses(study, full)
    client = Client(SERVER_NAME="localhost")
    client.force_login(owner)

    def visit(name: str, words: str = "") -> None:
        assert words in client.get(reverse(name, args=[study.pk])).text

    visit("results")
    rows = [timed("The job for the model's verdict", partial(job, "estimate"))]
    visit("results", "Unchecked")
    rows.append(timed("`results`, unchecked", partial(visit, "results")))
    choose_strategy(study, "assisted", 2)
    rows.append(timed("The first plan", partial(job, "plan")))
    judge_as_planned(owner, study, full)
    queue_planning(study)
    job("plan")
    rows.append(timed("The job for the estimates", partial(job, "estimate")))
    item = PoolItem.objects.exclude(grade=None).earliest("pk")
    for turn, name in enumerate(PAGES):
        visit(name, "nDCG@10")
        record(item.topic, [(item.image_id, Mark(f"grade_{turn % 2}"))], owner)
        rows.append(timed(f"`{name}`", partial(visit, name)))
    visit("results", "Estimated nDCG@10")
    print(json.dumps(rows))
