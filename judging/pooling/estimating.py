"""The estimates that pages show in place of MAP while a pool is partly judged."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from judging.evaluation.pooling.estimates import Estimates, Scores, estimate
from judging.evaluation.pooling.pool import Floats
from judging.evaluation.pooling.stopping import Lead
from judging.pooling.models import KeptEstimates, Plan
from judging.pooling.state import digest, states_of
from judging.results.scores import Board, board_of
from judging.runs.models import Run
from judging.studies.models import Study, Topic
from judging.studies.revisions import raise_revision
from retrieval.jobs import services as jobs
from retrieval.jobs.work import Work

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
    def by_topic(self) -> dict[int, tuple[Scores, Floats]]:
        """For a topic's id, its estimates and those of its queries."""
        parts = zip(self.topics, self.estimates.topics, self.estimates.queries, strict=True)
        return {topic.pk: (scores, queries) for topic, scores, queries in parts}

    @classmethod
    def of(cls, board: Board, estimates: Estimates, behind: int = 0) -> "Outlook":
        unstarted = sum(bool(len(table.pool)) and not len(table.labelled) for table in board.tables)
        return cls(board.runs, [board.topics[at] for at in _started(board)], estimates, unstarted, behind)


def _started(board: Board) -> list[int]:
    return [at for at, table in enumerate(board.tables) if len(table.labelled)]


def _is_large(board: Board) -> bool:
    results = sum(table.images.size for table in board.tables)
    return results > MOST_RESULTS_WHILE_WAITING or board.pool_size > MOST_POOLED_WHILE_WAITING


def _shape(board: Board) -> str:
    tables = [board.tables[at] for at in _started(board)]
    rankings = [table.remember("digest", lambda table=table: digest([table.images])) for table in tables]  # type: ignore[misc]
    return digest([[run.pk for run in board.runs], [table.topic_id for table in tables], rankings])


def outlook_of(board: Board, wait: bool = False) -> Outlook | None:
    """None when the pool is fully judged, or has no labels at all. With `wait`, a large one is not behind."""
    started = _started(board)
    if not (board.runs and board.provisional and started):
        return None
    hurried = _is_large(board) and not wait
    study_id = board.topics[0].study_id
    if hurried and (kept := KeptEstimates.objects.filter(study=study_id, shape=_shape(board)).first()):
        return Outlook.of(board, unpacked(kept.values), abs(board.pool_judged - kept.judged))

    def compute() -> Estimates:
        states = states_of(board)
        return estimate([states[at].progress for at in started], bounds_only=hurried)

    plans = Plan.objects.filter(topic__in=[board.topics[at] for at in started])
    versions = plans.order_by("pk").values_list("version", flat=True)
    inputs = *(run.pk for run in board.runs), *(topic.stamp for topic in board.topics), *versions
    return Outlook.of(board, board.tables[0].remember(("estimates", hurried, *inputs), compute))


def follow_if_large(study: Study, board: Board) -> None:
    if _is_large(board) and board.provisional:
        params, key = {"study_id": study.pk}, f"estimate:{study.pk}"
        jobs.enqueue(keep_estimates, "Estimate MAP", params, queue="bulk", key=key, delay=PAUSE_SECONDS)


def keep_estimates(work: Work, study_id: int) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if not study or not (board := board_of(study)).runs or not (started := _started(board)):
        return
    states = states_of(board)
    topics = [states[at].progress for at in started]
    facts = (
        part
        for one in topics
        for part in (one.labels, one.undecided, one.pool.relevant_elsewhere, one.sample.rings)
    )
    digests = {"shape": _shape(board), "labels": digest(facts)}
    # This also ends the loop that raising the revision would start.
    if KeptEstimates.objects.filter(study=study, **digests).exists():
        return
    values = packed(estimate(topics))
    with work.transaction():
        KeptEstimates(study=study, judged=board.pool_judged, values=values, **digests).save()
        raise_revision(board.topics[0].pk)


def packed(estimates: Estimates) -> dict[str, Any]:
    """As JSON. Snapshots hold this too, so `unpacked` must always be able to read it."""
    rows = [
        [one.kind, *(part.tolist() for part in (one.estimate, one.low, one.high, one.doubt))]
        for one in (estimates.mean, *estimates.topics)
    ]
    queries = [scores.tolist() for scores in estimates.queries]
    return {"scores": rows, "queries": queries, "lead": estimates.lead and asdict(estimates.lead)}


def unpacked(values: dict[str, Any]) -> Estimates:
    mean, *topics = (Scores(kind, *map(np.array, parts)) for kind, *parts in values["scores"])
    queries = [np.array(scores) for scores in values["queries"]]
    return Estimates(topics, queries, mean, values["lead"] and Lead(**values["lead"]))
