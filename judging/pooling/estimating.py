"""The estimates that pages show in place of MAP while a pool is partly judged."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from judging.evaluation.pooling.estimates import Estimates, Scores, estimate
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

    def by_topic(self, topics: list[Topic]) -> np.ndarray:
        """(3, runs, topics): estimate, low and high. NaN for a topic without labels."""
        values = np.full((3, len(self.runs), len(topics)), np.nan)
        for topic, one in zip(self.topics, self.estimates.topics, strict=True):
            values[:, :, topics.index(topic)] = one.estimate, one.low, one.high
        return values


def _started(board: Board) -> list[int]:
    return [at for at, table in enumerate(board.tables) if len(table.labelled)]


def _is_large(board: Board) -> bool:
    results = sum(table.images.size for table in board.tables)
    return results > MOST_RESULTS_WHILE_WAITING or board.pool_size > MOST_POOLED_WHILE_WAITING


def _shape(board: Board) -> str:
    tables = [board.tables[at] for at in _started(board)]
    rankings = [table.remember("digest", lambda table=table: digest([table.images])) for table in tables]  # type: ignore[misc]
    return digest([[run.pk for run in board.runs], [table.topic_id for table in tables], rankings])


def outlook_of(board: Board) -> Outlook | None:
    """None when the pool is fully judged, or has no labels at all."""
    started = _started(board)
    if not (board.runs and board.provisional and started):
        return None
    study_id, topics = board.topics[0].study_id, [board.topics[at] for at in started]
    unstarted = sum(bool(len(table.pool)) and not len(table.labelled) for table in board.tables)
    large = _is_large(board)
    if large and (kept := KeptEstimates.objects.filter(study=study_id, shape=_shape(board)).first()):
        return Outlook(
            board.runs, topics, _unpacked(kept.values), unstarted, abs(board.pool_judged - kept.judged)
        )

    def compute() -> Estimates:
        states = states_of(board)
        return estimate([states[at].progress for at in started], bounds_only=large)

    versions = Plan.objects.filter(topic__in=topics).order_by("pk").values_list("version", flat=True)
    key = "estimates", *(run.pk for run in board.runs), *(topic.stamp for topic in board.topics), *versions
    return Outlook(board.runs, topics, board.tables[0].remember(key, compute), unstarted)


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
    values = _packed(estimate(topics))
    with work.transaction():
        KeptEstimates(study=study, judged=board.pool_judged, values=values, **digests).save()
        raise_revision(board.topics[0].pk)


def _packed(estimates: Estimates) -> dict[str, Any]:
    rows = [
        [one.kind, one.estimate.tolist(), one.low.tolist(), one.high.tolist()]
        for one in (estimates.mean, *estimates.topics)
    ]
    return {"scores": rows, "lead": estimates.lead and asdict(estimates.lead)}


def _unpacked(values: dict[str, Any]) -> Estimates:
    mean, *topics = (Scores(kind, *np.array(rows)) for kind, *rows in values["scores"])
    return Estimates(topics, mean, values["lead"] and Lead(**values["lead"]))
