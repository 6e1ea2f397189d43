"""Where a page gets its estimates: at once in a small study, and from a job in a large one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.work import Work
from judging.evaluation import measures
from judging.evaluation.measures import Measure
from judging.evaluation.pooling.targets import Target
from judging.guesses.models import Guesser
from judging.guesses.reading import counting
from judging.scoring.estimation import Estimation
from judging.scoring.models import KeptEstimates, Plan
from judging.scoring.outlooks import Outlook, measure_of, target_in
from judging.scoring.pool_state import digest
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.study_estimates import StudyEstimates
from judging.studies.models import Study
from judging.studies.revisions import raise_revision

MOST_RESULTS_WHILE_WAITING = 80_000
"""Runs × queries × depth. Beyond this a job estimates, and pages show bounds until its first answer."""
MOST_POOLED_WHILE_WAITING = 12_000
MOST_TOPICS_WHILE_WAITING = 60
"""Of those that are estimated. Beyond this, pages show the labels' scores until the job's first answer."""
MOST_TOPICS_WHILE_FREEZING = 3000
FROZEN = ("MAP", "nDCG@10", "P@10", "MRR", "R@10", "Success@10")
PAUSE_SECONDS = 10
PAUSE_SECONDS_A_TOPIC = 0.003
MOST_MEASURES_KEPT = 12


def _has_many_topics(estimation: Estimation) -> bool:
    return int(estimation.topics.sum()) > MOST_TOPICS_WHILE_WAITING


def _is_large(estimation: Estimation) -> bool:
    if _has_many_topics(estimation):
        return True
    part = estimation.run_set.part(np.flatnonzero(estimation.topics))
    results = sum(table.images.size for table in part.tables)
    return results > MOST_RESULTS_WHILE_WAITING or part.pool_size > MOST_POOLED_WHILE_WAITING


def outlook_of(run_set: RunSet, measure: Measure, guessers: Sequence[Guesser] = ()) -> Outlook | None:
    """None for a measure without estimates, a pool that is all judged, and many topics that await the job."""
    if not (estimation := Estimation.of(run_set, measure, guessers)):
        return None
    if not _is_large(estimation):
        return _at_once(estimation, bounds_only=False)
    if not _is_current(estimation, row := _row(estimation)):
        _queue(estimation, row)
    if row and (kept := _kept(estimation, row)):
        return kept
    return None if _has_many_topics(estimation) else _at_once(estimation, bounds_only=True)


def to_freeze(run_set: RunSet, own: Measure, guessers: Sequence[Guesser]) -> dict[str, dict[str, Any]]:
    """By measure, packed estimates that are not behind the labels.

    In a large study they are those that the job has made, and the study's `own` measure is waited for.
    """
    kept = KeptEstimates.objects.filter(study=run_set.study_id).values_list("measure", flat=True)
    found: dict[Target, tuple[str, Outlook | None]] = {}
    for name in (own.name, *FROZEN, *kept):
        estimation = Estimation.of(run_set, measures.measure(name), guessers)
        if not estimation or estimation.target in found:
            continue
        large, row = _is_large(estimation), _row(estimation)
        if large and row and _is_current(estimation, row):
            found[estimation.target] = name, _kept(estimation, row)
        elif not large or (name == own.name and estimation.topics.sum() <= MOST_TOPICS_WHILE_FREEZING):
            found[estimation.target] = name, _at_once(estimation, bounds_only=False)
    return {name: outlook.estimates.packed() for name, outlook in found.values() if outlook}


def _is_current(estimation: Estimation, row: KeptEstimates | None) -> bool:
    return row is not None and (row.shape, row.labels) == (estimation.shape, estimation.labels)


def _at_once(estimation: Estimation, bounds_only: bool) -> Outlook | None:
    part = estimation.run_set.part(np.flatnonzero(estimation.topics))
    versions = Plan.objects.filter(topic__in=part.topic_ids.tolist()).values_list("pk", "version")
    stamps = [(table.topic_id, table.revision) for table in part.tables]
    inputs = [bounds_only, estimation.shape, estimation.labels, stamps, sorted(versions), *estimation.tags]
    key = "estimates", estimation.target, digest(inputs)
    found = part.tables[0].remember(key, partial(estimation.compute, bounds_only))
    return Outlook(estimation.run_set, found) if found else None


def _row(estimation: Estimation) -> KeptEstimates | None:
    """It may be kept under another spelling of the measure."""
    run_set = estimation.run_set
    rows = KeptEstimates.objects.filter(study=run_set.study_id).defer("values")
    alike = (row for row in rows if target_in(run_set, measures.measure(row.measure)) == estimation.target)
    return next(alike, None)


def _kept(estimation: Estimation, row: KeptEstimates) -> Outlook | None:
    def read() -> StudyEstimates | None:
        stored = KeptEstimates.objects.filter(study=row.study_id, measure=row.measure, shape=row.shape)
        values = stored.values_list("values", flat=True).first()
        return StudyEstimates.unpacked(values) if values else None

    run_set, key = estimation.run_set, ("estimates", estimation.target, row.facts)
    if row.shape != estimation.shape or not (found := run_set.blocks[-1].remember(key, read)):
        return None
    return Outlook(run_set, found, abs(run_set.pool_judged - row.judged))


def _queue(estimation: Estimation, row: KeptEstimates | None) -> None:
    """The first answer comes at once. Later ones wait, so that one serves many labels."""
    study_id, name = estimation.run_set.study_id, row.measure if row else estimation.measure.name
    params, key = {"study_id": study_id, "measure": name}, f"estimate:{study_id}:{digest([name])}"
    if not Job.objects.filter(key=key, state=JobState.QUEUED).exists():
        pause = max(PAUSE_SECONDS, PAUSE_SECONDS_A_TOPIC * int(estimation.topics.sum())) if row else 0
        jobs.enqueue(keep_estimates, "Estimate the scores", params, queue="bulk", key=key, delay=pause)


def follow_if_large(study: Study, run_set: RunSet) -> None:
    """For the study's own measure. Another is brought up to date when a page asks for it."""
    estimation = Estimation.of(run_set, measure_of(study), counting(study.pk))
    if estimation and _is_large(estimation):
        _queue(estimation, _row(estimation))


def keep_estimates(work: Work, study_id: int, measure: str = "MAP") -> None:
    if not (study := Study.objects.filter(pk=study_id).first()):
        return
    run_set = run_set_of(study)
    if not (estimation := Estimation.of(run_set, measures.measure(measure), counting(study_id))):
        return
    facts, row = estimation.facts(), _row(estimation)
    # This also ends the loop that raising the revision would start.
    if row and row.facts == facts:
        return
    found, name = estimation.compute(), row.measure if row else measure
    values, stored = found.packed() if found else {}, KeptEstimates.objects.filter(study=study)
    digests = {"shape": estimation.shape, "labels": estimation.labels, "facts": facts}
    with work.transaction():
        raise_revision(run_set.tables[0].topic_id)
        stored.filter(measure=name).only("pk").delete()
        stored.create(study=study, measure=name, judged=run_set.pool_judged, values=values, **digests)
        oldest = stored.order_by("-pk").values_list("pk", flat=True)[MOST_MEASURES_KEPT:]
        stored.filter(pk__in=list(oldest)).only("pk").delete()
