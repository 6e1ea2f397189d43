"""Results counted by their labels: the score that needs no explaining."""

from functools import partial
from typing import NamedTuple

import numpy as np

from judging.evaluation.measures import measure
from judging.evaluation.rankings import UNJUDGED
from judging.scoring.blocks import Block
from judging.scoring.run_sets import RunSet, Scores

FOUND = measure("num_rel_ret")
DEEPEST, TOP = 100, 10
"""Deeper rankings are counted in their top alone: far enough down, every run has found the same."""


class Tally(NamedTuple):
    """It counts labels alone, never estimates or guesses."""

    relevant: int
    results: int
    """One that is not an image of the study is among them, and is not relevant."""
    unjudged: int
    top: int | None = None
    """How many results of each query it counts, if not all."""

    @property
    def judged(self) -> int:
        return self.results - self.unjudged


def top_of(depth: int) -> int | None:
    return TOP if depth > DEEPEST else None


def _unjudged(block: Block, top: int | None) -> np.ndarray:
    return np.count_nonzero(block.counts.labels[..., :top] == UNJUDGED, axis=2)


def of(run_set: RunSet, top: int | None) -> Scores:
    """(3, runs, queries), in the order of a Tally."""
    unjudged = [
        block.remember("unjudged", partial(_unjudged, block, top))[run_set.rows(block)]
        for block in run_set.blocks
    ]
    relevant = np.round(top * run_set.scores(measure(f"P@{top}"))) if top else run_set.scores(FOUND)
    return np.array([np.nan_to_num(relevant), run_set.lengths().clip(0, top), np.hstack(unjudged)])
