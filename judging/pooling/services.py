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
from judging.guesses.reading import counting
from judging.pooling import descriptors
from judging.pooling.models import Replay, TopUp
from judging.pooling.planning import queue_planning
from judging.runs.models import Run
from judging.scoring.outlooks import measure_of, target_of_study
from judging.scoring.pool_state import guesses_in, pool_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.topic_tables import TopicTable
from judging.setup.services import change_settings
from judging.studies.models import Study

REPLAY_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
MOST_REPLAYED = 200


@transaction.atomic
def choose_strategy(
    study: Study, strategy: str, budget_percent: int = 100, measure: str | None = None
) -> None:
    measure = study.measure if measure is None else measure
    change_settings(study, strategy=strategy, budget_percent=budget_percent, measure=measure)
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
    guesses, target = guesses_in(tables, counting(study.pk)), target_of_study(study)
    blind = [pool_of(run_set, table, guesses=one) for table, one in zip(tables, guesses, strict=True)]
    seeing = [
        replace(pool, looks=descriptors.looks_of(study.collection_id, indexes, table.pool))
        for pool, table in zip(blind, tables, strict=True)
    ]
    truth = [table.grades_of(table.pool).clip(0) for table in tables]
    found = {}
    for number, strategy in enumerate(STRATEGIES.values()):
        traces = []
        for seed in range(repeats):
            work.progress(number * repeats + seed, len(STRATEGIES) * repeats)
            pools = seeing if strategy.guided else blind
            traces.append(curves.trace(strategy, pools, truth, REPLAY_SHARES, seed, target=target))
        found[strategy.name] = {
            name: values.tolist() for name, values in vars(curves.Curves.mean(traces)).items()
        }
    sizes = {"topics": len(tables), "runs": len(run_set.runs), "pool": sum(pool.size for pool in blind)}
    results = {
        "shares": REPLAY_SHARES,
        "curves": found,
        "repeats": repeats,
        "measure": measure_of(study).name,
    }
    with work.transaction():
        Replay(study=study, results=results | sizes).save()
