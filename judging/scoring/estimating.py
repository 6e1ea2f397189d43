"""The estimates that pages show in place of MAP while a pool is partly judged."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.evaluation.pooling.estimates import Estimates, Intervals, estimate
from judging.evaluation.pooling.pool import Floats
from judging.evaluation.pooling.stopping import Lead
from judging.runs.models import Run
from judging.scoring.models import KeptEstimates, Plan
from judging.scoring.pool_state import digest, states_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.studies.models import Study, Topic
from judging.studies.revisions import raise_revision

MOST_RESULTS_WHILE_WAITING = 80_000
"""Runs × queries × depth. Beyond this a job estimates, and pages show its latest answer."""
MOST_POOLED_WHILE_WAITING = 12_000
PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Outlook:
    runs: list[Run]
    topics: list[Topic]
    """Those that have labels. Like MAP, the estimates leave the others out."""
    estimates: Estimates
    unstarted: int
    behind: int = 0
    """Labels that have come or gone since a large study was last estimated."""

    @property
    def settled(self) -> bool:
        lead = self.estimates.lead
        return bool(lead and lead.settled and not self.unstarted)

    @property
    def bounded(self) -> list[Topic]:
        return [
            topic
            for topic, one in zip(self.topics, self.estimates.topics, strict=True)
            if one.kind == "bounds"
        ]

    @cached_property
    def by_topic(self) -> dict[int, tuple[Intervals, Floats]]:
        """For a topic's id, its estimates and those of its queries."""
        parts = zip(self.topics, self.estimates.topics, self.estimates.queries, strict=True)
        return {topic.pk: (scores, queries) for topic, scores, queries in parts}

    @classmethod
    def of(cls, run_set: RunSet, estimates: Estimates, behind: int = 0) -> "Outlook":
        unstarted = sum(bool(len(table.pool)) and not len(table.labelled) for table in run_set.tables)
        return cls(
            run_set.runs, [run_set.topics[at] for at in _started(run_set)], estimates, unstarted, behind
        )


def _started(run_set: RunSet) -> list[int]:
    return [at for at, table in enumerate(run_set.tables) if len(table.labelled)]


def _is_large(run_set: RunSet) -> bool:
    results = sum(table.images.size for table in run_set.tables)
    return results > MOST_RESULTS_WHILE_WAITING or run_set.pool_size > MOST_POOLED_WHILE_WAITING


def _shape(run_set: RunSet) -> str:
    tables = [run_set.tables[at] for at in _started(run_set)]
    rankings = [table.remember("digest", lambda table=table: digest([table.images])) for table in tables]  # type: ignore[misc]
    return digest([[run.pk for run in run_set.runs], [table.topic_id for table in tables], rankings])


def outlook_of(run_set: RunSet, wait: bool = False) -> Outlook | None:
    """None when the pool is fully judged, or has no labels at all. With `wait`, a large one is not behind."""
    started = _started(run_set)
    if not (run_set.runs and run_set.provisional and started):
        return None
    hurried = _is_large(run_set) and not wait
    study_id = run_set.topics[0].study_id
    if hurried and (kept := KeptEstimates.objects.filter(study=study_id, shape=_shape(run_set)).first()):
        return Outlook.of(run_set, unpacked(kept.values), abs(run_set.pool_judged - kept.judged))

    def compute() -> Estimates:
        states = states_of(run_set)
        return estimate([states[at].progress for at in started], bounds_only=hurried)

    plans = Plan.objects.filter(topic__in=[run_set.topics[at] for at in started])
    versions = plans.order_by("pk").values_list("version", flat=True)
    inputs = *(run.pk for run in run_set.runs), *(topic.stamp for topic in run_set.topics), *versions
    return Outlook.of(run_set, run_set.tables[0].remember(("estimates", hurried, *inputs), compute))


def follow_if_large(study: Study, run_set: RunSet) -> None:
    if _is_large(run_set) and run_set.provisional:
        params, key = {"study_id": study.pk}, f"estimate:{study.pk}"
        jobs.enqueue(keep_estimates, "Estimate MAP", params, queue="bulk", key=key, delay=PAUSE_SECONDS)


def keep_estimates(work: Work, study_id: int) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if not study or not (run_set := run_set_of(study)).runs or not (started := _started(run_set)):
        return
    states = states_of(run_set)
    topics = [states[at].progress for at in started]
    facts = (
        part
        for one in topics
        for part in (one.labels, one.undecided, one.pool.relevant_elsewhere, one.sample.rings)
    )
    digests = {"shape": _shape(run_set), "labels": digest(facts)}
    # This also ends the loop that raising the revision would start.
    if KeptEstimates.objects.filter(study=study, **digests).exists():
        return
    values = packed(estimate(topics))
    with work.transaction():
        KeptEstimates(study=study, judged=run_set.pool_judged, values=values, **digests).save()
        raise_revision(run_set.topics[0].pk)


def packed(estimates: Estimates) -> dict[str, Any]:
    """As JSON. Snapshots hold this too, so `unpacked` must always be able to read it."""
    rows = [
        [one.kind, *(part.tolist() for part in (one.estimate, one.low, one.high, one.doubt))]
        for one in (estimates.mean, *estimates.topics)
    ]
    queries = [scores.tolist() for scores in estimates.queries]
    return {"scores": rows, "queries": queries, "lead": estimates.lead and asdict(estimates.lead)}


def unpacked(values: dict[str, Any]) -> Estimates:
    mean, *topics = (Intervals(kind, *map(np.array, parts)) for kind, *parts in values["scores"])
    queries = [np.array(scores) for scores in values["queries"]]
    return Estimates(topics, queries, mean, values["lead"] and Lead(**values["lead"]))
