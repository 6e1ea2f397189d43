"""What people do on the Pooling pages."""

import math
from dataclasses import replace

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from judging.evaluation.pooling import curves
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.pooling import descriptors
from judging.pooling.models import Replay, TopUp
from judging.pooling.planning import queue_planning
from judging.runs.models import Run
from judging.scoring.pool_state import pool_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.topic_tables import TopicTable
from judging.setup.services import change_settings
from judging.studies.models import Study

REPLAY_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
MOST_REPLAYED = 200


@transaction.atomic
def choose_strategy(study: Study, strategy: str, budget_percent: int = 100) -> None:
    change_settings(study, strategy=strategy, budget_percent=budget_percent)
    queue_planning(study, listed=True)


@transaction.atomic
def top_up(run: Run, wanted: bool = True) -> None:
    if wanted:
        TopUp.objects.get_or_create(run=run)
    else:
        TopUp.objects.filter(run=run).delete()
    queue_planning(run.study, listed=True)


def replayable(run_set: RunSet) -> list[TopicTable]:
    """Topics whose labels are complete, but for a stray image that nobody could judge.

    Of many, an even spread: a replay of them all would take hours and show the same.
    """
    counts = run_set.counts
    places = np.flatnonzero((counts.relevant > 0) & (counts.share >= 0.98) & (len(run_set.runs) > 1))
    return run_set.part(places[:: math.ceil(len(places) / MOST_REPLAYED) or 1]).tables


def _require_replayable(run_set: RunSet) -> list[TopicTable]:
    if tables := replayable(run_set):
        return tables
    raise InputError("A replay needs two runs, and a topic whose pool is fully judged.")


def queue_replay(study: Study, repeats: int, user: User | None) -> Job:
    _require_replayable(run_set_of(study))
    params, key = {"study_id": study.pk, "repeats": repeats}, f"replay:{study.pk}"
    return jobs.enqueue(
        replay_study,
        "Replay the pooling strategies",
        params,
        queue="bulk",
        scope=study.scope,
        owner=user,
        key=key,
    )


def replay_study(work: Work, study_id: int, repeats: int) -> None:
    study = Study.objects.get(pk=study_id)
    run_set, indexes = run_set_of(study), descriptors.usable_indexes(study.collection_id)
    tables = _require_replayable(run_set)
    blind = [pool_of(run_set, table) for table in tables]
    seeing = [
        replace(pool, looks=descriptors.looks_of(indexes, table.pool))
        for pool, table in zip(blind, tables, strict=True)
    ]
    truth = [table.codes(table.pool) == 1 for table in tables]
    found = {}
    for number, strategy in enumerate(STRATEGIES.values()):
        traces = []
        for seed in range(repeats):
            work.progress(number * repeats + seed, len(STRATEGIES) * repeats)
            traces.append(
                curves.trace(strategy, seeing if strategy.guided else blind, truth, REPLAY_SHARES, seed)
            )
        found[strategy.name] = {
            name: values.tolist() for name, values in vars(curves.Curves.mean(traces)).items()
        }
    sizes = {"topics": len(tables), "runs": len(run_set.runs), "pool": sum(pool.size for pool in blind)}
    with work.transaction():
        Replay(
            study=study, results={"shares": REPLAY_SHARES, "curves": found, "repeats": repeats, **sizes}
        ).save()
