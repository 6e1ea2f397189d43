"""The one source of a study's figures: how its runs stand on a measure, with all that qualifies it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import Measure, measure
from judging.evaluation.pooling import estimates
from judging.scoring.estimating import Outlook
from judging.scoring.run_sets import RunSet, Scores
from judging.scoring.study_state import StudyState
from judging.studies.models import Topic

MAP = measure("MAP")

Kind = Literal["exact", "interval", "bounds", "provisional"]


@dataclass(frozen=True)
class Scorecard:
    study_state: StudyState
    measure: Measure
    run_set: RunSet
    """The whole study's, or one topic of it."""

    @classmethod
    def of(cls, study_state: StudyState, measure: Measure = MAP, topic: Topic | None = None) -> "Scorecard":
        return cls(study_state, measure, study_state.run_set.only(topic) if topic else study_state.run_set)

    @cached_property
    def topics(self) -> list["Scorecard"]:
        return [replace(self, run_set=self.run_set.part([at])) for at in range(len(self.run_set.topics))]

    @cached_property
    def _incomplete(self) -> bool:
        """A topic without any label does not count: it is left out of the scores."""
        return any(len(table.labelled) and table.provisional for table in self.run_set.tables)

    @cached_property
    def outlook(self) -> Outlook | None:
        """Only MAP is estimated."""
        is_map = self.measure.family is MAP.family and self.measure.plain
        outlook = self.study_state.outlook if is_map and self._incomplete else None
        # A large study's kept estimates may be from when a label that is now gone made it complete.
        return outlook if outlook and self._part_of(outlook).kind != "exact" else None

    def _part_of(self, outlook: Outlook) -> estimates.Intervals:
        return (
            outlook.by_topic[self.run_set.topics[0].pk][0] if self.run_set.whole else outlook.estimates.mean
        )

    @property
    def limits(self) -> estimates.Intervals | None:
        """Where each value will end once the pool is judged."""
        return self._part_of(self.outlook) if self.outlook else None

    @property
    def kind(self) -> Kind:
        """With an interval the values are estimates. Provisional ones count unjudged as not relevant."""
        return self.limits.kind if self.limits else "provisional" if self._incomplete else "exact"

    @cached_property
    def per_query(self) -> list[Scores]:
        """For each topic, (runs, queries). NaN without labels, or where the measure is undefined."""
        estimated = self.outlook.by_topic if self.outlook else {}
        return [
            estimated[table.topic_id][1] if table.provisional and table.topic_id in estimated else scores
            for table, scores in zip(self.run_set.tables, self.run_set.per_query(self.measure), strict=True)
        ]

    @cached_property
    def per_topic(self) -> Scores:
        """(runs, topics)."""
        return self.run_set.per_topic(self.measure, self.per_query)

    @cached_property
    def values(self) -> Scores:
        """(runs,), over all queries of the topics that have labels, as trec_eval averages."""
        return self.run_set.overall(self.measure, self.per_query)

    @property
    def on_labels(self) -> Scores:
        """`values` with unjudged images as not relevant, which is what trec_eval makes of the export."""
        return self.run_set.overall(self.measure)

    @cached_property
    def judged(self) -> Scores:
        """(runs,): the mean share of a ranking that has labels, in the topics that are scored."""
        shares = zip(self.run_set.judged_share(), self.run_set.tables, strict=True)
        return np.hstack([share for share, table in shares if len(table.labelled)]).mean(axis=1)

    @property
    def copies(self) -> tuple[int, int]:
        """How many images are left out of a query's results as its copies, and as its near copies."""
        if not (own := sum(len(images) for table in self.run_set.tables for images in table.own_images)):
            return 0, 0
        near = sum(self.study_state.near_copies[table.topic_id] for table in self.run_set.tables)
        return own - near, near

    @cached_property
    def comparison(self) -> Comparison | None:
        """Who is best, and the tests. None while there are no scores."""
        comparison = Comparison.of(self.measure, self.per_query, self._doubt()) if self.run_set.runs else None
        # Summed in another order, 0.2875 could be rounded another way.
        return comparison and replace(comparison, values=self.values)

    def _doubt(self) -> Scores | None:
        if self.kind == "exact" or self.study_state.as_labelled:
            return None
        if self.limits and self.kind == "interval":
            return self.limits.doubt
        low, high = (
            (self.limits.low, self.limits.high) if self.limits else self.run_set.extremes(self.measure)
        )
        # Runs that have the same score in every case are known to be level.
        fixed = high - low < 1e-12
        apart = (low[:, None] > high + 1e-12) | np.outer(fixed, fixed) | np.eye(len(low), dtype=bool)
        return np.where(apart | apart.T, 0, np.nan)
