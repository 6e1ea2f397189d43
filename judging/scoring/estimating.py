"""The estimates that pages show in place of MAP while a pool is partly judged."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.work import Work
from judging.evaluation.pooling.estimates import estimate
from judging.scoring.blocks import Block
from judging.scoring.models import KeptEstimates, Plan
from judging.scoring.pool_state import digest, states_of
from judging.scoring.run_sets import RunSet, Scores, run_set_of
from judging.scoring.study_estimates import StudyEstimates
from judging.scoring.topic_tables import Ids
from judging.studies.models import Study
from judging.studies.revisions import raise_revision

MOST_RESULTS_WHILE_WAITING = 80_000
"""Runs × queries × depth. Beyond this a job estimates, and pages show bounds until its first answer."""
MOST_POOLED_WHILE_WAITING = 12_000
MOST_TOPICS_WHILE_WAITING = 60
"""Of those that have labels. Beyond this even bounds take too long, so pages show the labels' scores."""
PAUSE_SECONDS = 10
PAUSE_SECONDS_A_TOPIC = 0.01


@dataclass(frozen=True)
class Outlook:
    run_set: RunSet
    estimates: StudyEstimates
    """Like MAP, they leave out the topics without labels."""
    behind: int = 0
    """Labels that have come or gone since a large study was last estimated."""

    @property
    def unstarted(self) -> int:
        counts = self.run_set.counts
        return int(np.count_nonzero((counts.pool > 0) & ~counts.started))

    @property
    def settled(self) -> bool:
        lead = self.estimates.lead
        return bool(lead and lead.settled and not self.unstarted)

    @property
    def bounded(self) -> list[str]:
        return self.run_set.titles(
            np.flatnonzero(self.run_set.counts.started)[self.estimates.kinds == "bounds"]
        )

    @cached_property
    def rows(self) -> Ids:
        """(topics,) where each one that has labels is in the estimates."""
        return self.run_set.counts.started.cumsum() - 1

    @cached_property
    def scores(self) -> Scores:
        """(runs, queries), NaN in topics without labels."""
        run_set = self.run_set
        scores = np.full((len(run_set.runs), len(run_set.topic_of_query)), np.nan)
        scores[:, run_set.counts.started[run_set.topic_of_query]] = self.estimates.queries
        return scores


def _started(run_set: RunSet) -> RunSet:
    return run_set.part(np.flatnonzero(run_set.counts.started))


def _has_many_topics(run_set: RunSet) -> bool:
    return int(run_set.counts.started.sum()) > MOST_TOPICS_WHILE_WAITING


def _is_large(run_set: RunSet) -> bool:
    if _has_many_topics(run_set):
        return True
    started = _started(run_set)
    results = sum(table.images.size for table in started.tables)
    return results > MOST_RESULTS_WHILE_WAITING or started.pool_size > MOST_POOLED_WHILE_WAITING


def _shape(run_set: RunSet) -> str:
    def of(block: Block) -> list[str]:
        return [digest([table.images]) for table in block.tables if len(table.labelled)]

    rankings = [one for block in run_set.blocks for one in block.remember("shape", partial(of, block))]
    return digest(
        [[run.pk for run in run_set.runs], run_set.topic_ids[run_set.counts.started].tolist(), rankings]
    )


def _grades(run_set: RunSet) -> str:
    return digest(part for table in run_set.tables for part in (table.labelled, table.grades))


def outlook_of(run_set: RunSet, frozen: bool = False) -> Outlook | None:
    """None when the pool is fully judged or has no labels, or while many topics await their estimates.

    What is to be `frozen` is never behind the labels.
    """
    if not (run_set.runs and run_set.provisional and run_set.counts.started.any()):
        return None
    many = _has_many_topics(run_set)
    hurried = many or (_is_large(run_set) and not frozen)
    if hurried and (kept := _kept(run_set, frozen)):
        return kept
    if many:
        follow_if_large(run_set)
        return None
    started = _started(run_set)

    def compute() -> StudyEstimates:
        return StudyEstimates.of(estimate([one.progress for one in states_of(started)], bounds_only=hurried))

    versions = Plan.objects.filter(topic__in=started.topic_ids.tolist()).values_list("pk", "version")
    stamps = [(table.topic_id, table.revision) for table in started.tables]
    inputs = digest([hurried, [run.pk for run in run_set.runs], stamps, sorted(versions)])
    return Outlook(run_set, started.tables[0].remember(("estimates", inputs), compute))


def _kept(run_set: RunSet, current: bool) -> Outlook | None:
    stored = KeptEstimates.objects.filter(study=run_set.study_id)
    if not (kept := stored.defer("values").first()) or kept.shape != _shape(run_set):
        return None

    def read() -> tuple[StudyEstimates, str] | None:
        values = stored.filter(shape=kept.shape).values_list("values", flat=True).first()
        return values and (StudyEstimates.unpacked(values), values.get("grades"))

    found = run_set.blocks[-1].remember(("estimates", kept.shape, kept.labels), read)
    if not found or (current and found[1] != _grades(run_set)):
        return None
    return Outlook(run_set, found[0], abs(run_set.pool_judged - kept.judged))


def follow_if_large(run_set: RunSet) -> None:
    params, key = {"study_id": run_set.study_id}, f"estimate:{run_set.study_id}"
    if (
        _is_large(run_set)
        and run_set.provisional
        and not Job.objects.filter(key=key, state=JobState.QUEUED).exists()
    ):
        pause = max(PAUSE_SECONDS, PAUSE_SECONDS_A_TOPIC * int(run_set.counts.incomplete.sum()))
        jobs.enqueue(keep_estimates, "Estimate MAP", params, queue="bulk", key=key, delay=pause)


def keep_estimates(work: Work, study_id: int) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if not study or not (run_set := run_set_of(study)).runs or not run_set.counts.started.any():
        return
    topics = [state.progress for state in states_of(_started(run_set))]
    facts = (
        part
        for one in topics
        for part in (one.labels, one.undecided, one.pool.relevant_elsewhere, one.sample.rings)
    )
    digests = {"shape": _shape(run_set), "labels": digest(facts)}
    # This also ends the loop that raising the revision would start.
    if KeptEstimates.objects.filter(study=study, **digests).exists():
        return
    values = StudyEstimates.of(estimate(topics)).packed() | {"grades": _grades(run_set)}
    with work.transaction():
        KeptEstimates(study=study, judged=run_set.pool_judged, values=values, **digests).save()
        raise_revision(run_set.tables[0].topic_id)
