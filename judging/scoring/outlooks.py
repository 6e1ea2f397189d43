"""A study's estimates beside the run set that they are about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judging.evaluation.measures import Measure, measure
from judging.evaluation.pooling.estimates import Intervals
from judging.evaluation.pooling.pool import Flags
from judging.evaluation.pooling.targets import Target, target_of
from judging.scoring.pool_state import digest
from judging.scoring.run_sets import RunSet, Scores
from judging.scoring.study_estimates import StudyEstimates
from judging.scoring.topic_tables import Ids
from judging.studies.models import Study


def usual_measure(is_graded: bool) -> Measure:
    return measure("nDCG@10" if is_graded else "MAP")


def measure_of(study: Study) -> Measure:
    return measure(study.measure) if study.measure else usual_measure(study.is_graded)


def target_of_study(study: Study) -> Target:
    """What planning aims at."""
    scale = len(study.scale) - 1, study.threshold
    target = target_of(measure_of(study), *scale) or target_of(usual_measure(study.is_graded), *scale)
    assert target
    return target


def target_in(run_set: RunSet, measure: Measure) -> Target | None:
    """None if the measure has no estimate."""
    first = run_set.tables[0]
    return target_of(measure, first.top_grade, first.threshold)


def group_key(places: Ids) -> str:
    return digest([places.astype("<i8")])


@dataclass(frozen=True)
class Outlook:
    run_set: RunSet
    estimates: StudyEstimates
    behind: int = 0
    """Labels that have come or gone since a large study was last estimated."""

    @property
    def covered(self) -> Flags:
        """(topics,) those that have estimates."""
        return self.run_set.counts.started if self.estimates.covered is None else self.estimates.covered

    @property
    def unstarted(self) -> int:
        return int(np.count_nonzero((self.run_set.counts.pool > 0) & ~self.covered))

    @property
    def bounded(self) -> list[str]:
        return self.run_set.titles(np.flatnonzero(self.covered)[self.estimates.kinds == "bounds"])

    @cached_property
    def rows(self) -> Ids:
        """(topics,) where each one that is covered is in the estimates."""
        return self.covered.cumsum() - 1

    @cached_property
    def scores(self) -> Scores:
        """(runs, queries), NaN in topics that are not covered."""
        run_set = self.run_set
        scores = np.full((len(run_set.runs), len(run_set.topic_of_query)), np.nan)
        scores[:, self.covered[run_set.topic_of_query]] = self.estimates.queries
        return scores

    def among(self, columns: Ids) -> Intervals | None:
        """Known for the queries of a tag, if it splits no topic."""
        places = np.unique(self.run_set.topic_of_query[columns])
        whole = self.run_set.counts.queries[places].sum() == len(columns)
        return self.estimates.groups.get(group_key(places)) if whole else None
