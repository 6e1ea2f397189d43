"""How each run would have scored had it come too late to add its results to the pool."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from judging.evaluation.rankings import NOT_RELEVANT, Rankings
from judging.pooling.models import TopUp
from judging.runs.models import Run
from judging.scoring.blocks import Block
from judging.scoring.run_sets import RunSet
from judging.scoring.scorecards import MAP
from judging.scoring.topic_tables import distinct, look_up


@dataclass(frozen=True)
class Reuse:
    run: Run
    score: float
    left_out: float
    unique_relevant: int
    unjudged: int
    place: int
    place_left_out: int
    topped_up: bool

    @property
    def fall(self) -> float:
        return self.score - self.left_out


def _totals(block: Block, rows: list[int]) -> np.ndarray:
    """(3, runs): summed AP without the labels that a run alone brought, their count, and its unjudged."""
    keys, labels, threshold = block.keys(), block.counts.labels[rows], block.tables[0].threshold
    pool = distinct(keys.ranked)
    numbers, runs = np.arange(len(pool), dtype=np.int32), np.arange(len(rows))[:, None, None]
    # The last column stands for what is not in the pool.
    places, grades = look_up(pool, numbers, keys.ranked[rows]), look_up(keys.labelled, keys.grades, pool)
    pooled = np.zeros((len(rows), len(pool) + 1), bool)
    pooled[runs, places] = True
    lost = pooled & (pooled.sum(axis=0) == 1) & np.append(grades >= threshold, False)

    run, image = lost.nonzero()
    by_topic = np.zeros((len(rows), len(block.tables)), int)
    np.add.at(by_topic, (run, pool[image] // keys.stride), 1)
    relevant = block.relevant - by_topic[:, block.topic_of_query]
    # R never counted a query's own images.
    np.add.at(relevant, (runs[:, 0], keys.owner), lost[:, look_up(pool, numbers, keys.own)])
    kept = np.where(lost[runs, places], NOT_RELEVANT, labels >= threshold)
    scores = MAP.per_query(Rankings.of(kept.reshape(-1, labels.shape[2]), relevant.ravel()))
    unjudged = pooled[:, :-1][:, grades < 0].sum(axis=1)
    return np.array([scores.reshape(relevant.shape).sum(axis=1), lost.sum(axis=1), unjudged])


def reuse_of(run_set: RunSet) -> list[Reuse]:
    """Each run's MAP on the labels so far, with and without those that it alone brought in."""
    queries = run_set.counts.queries @ run_set.counts.started
    if not (run_set.runs and queries):
        return []
    key = "reuse", *(run.pk for run in run_set.runs)
    parts = [block.remember(key, partial(_totals, block, run_set.rows(block))) for block in run_set.blocks]
    sums, unique, unjudged = np.sum(parts, axis=0)
    scores = run_set.overall(MAP)
    left_out = np.where(unique > 0, sums / queries, scores)
    topped_up = set(TopUp.objects.filter(run__in=run_set.runs).values_list("run", flat=True))

    def place(at: int, score: float) -> int:
        return 1 + int((np.delete(scores, at) > score + 1e-12).sum())

    rows = [
        Reuse(
            run,
            scores[at],
            left_out[at],
            int(unique[at]),
            int(unjudged[at]),
            place(at, scores[at]),
            place(at, left_out[at]),
            run.pk in topped_up,
        )
        for at, run in enumerate(run_set.runs)
    ]
    return rows if run_set.provisional else sorted(rows, key=lambda row: row.place)
