"""Results counted by their labels: the score that needs no explaining."""

from functools import partial
from typing import NamedTuple

import numpy as np

from judging.evaluation.measures import measure
from judging.evaluation.rankings import UNJUDGED
from judging.scoring.blocks import Block
from judging.scoring.run_sets import RunSet, Scores

FOUND = measure("num_rel_ret")


class Tally(NamedTuple):
    """It counts labels alone, never estimates or guesses."""

    relevant: int
    results: int
    """One that is not an image of the study is among them, and is not relevant."""
    unjudged: int

    @property
    def judged(self) -> int:
        return self.results - self.unjudged


def _unjudged(block: Block) -> np.ndarray:
    return np.count_nonzero(block.counts.labels == UNJUDGED, axis=2)


def of(run_set: RunSet) -> Scores:
    """(3, runs, queries), in the order of a Tally."""
    unjudged = [
        block.remember("unjudged", partial(_unjudged, block))[run_set.rows(block)] for block in run_set.blocks
    ]
    return np.array([np.nan_to_num(run_set.scores(FOUND)), run_set.lengths(), np.hstack(unjudged)])
