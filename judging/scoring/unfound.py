"""Queries for which no run found anything. Without a label they have no score, which flatters every run."""

from dataclasses import dataclass

import numpy as np

from judging.scoring.run_sets import Scores
from judging.scoring.scorecards import Scorecard


@dataclass(frozen=True)
class Unfound:
    count: int
    titles: list[str]
    values: Scores | None
    """(runs,) the scorecard's values with these queries counted as 0, if that is the measure's worst."""


def unfound_in(scorecard: Scorecard) -> Unfound | None:
    run_set, measure = scorecard.run_set, scorecard.measure
    if not (run_set.runs and (topics := run_set.counts.unfound).any() and scorecard.scored.any()):
        return None
    queries, family = topics[run_set.topic_of_query], measure.family
    counts_as_zero = family.higher_is_better and family.bounds[0] == 0 and family.summary != "sum"
    values = measure.summarise_rows(np.where(queries, 0, scorecard.scores)) if counts_as_zero else None
    return Unfound(int(queries.sum()), run_set.titles(np.flatnonzero(topics)), values)
