"""The one source of a study's figures: how its runs stand on a measure, with all that qualifies it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import Measure, measure
from judging.evaluation.pooling import estimates
from judging.pooling.estimating import Outlook
from judging.results.editions import Edition
from judging.results.scores import Board, Scores
from judging.studies.models import Topic

MAP = measure("MAP")

Kind = Literal["exact", "interval", "bounds", "provisional"]


@dataclass(frozen=True)
class Standing:
    edition: Edition
    measure: Measure
    board: Board
    """The edition's, or one topic of it."""

    @classmethod
    def of(cls, edition: Edition, measure: Measure = MAP, topic: Topic | None = None) -> "Standing":
        return cls(edition, measure, edition.board.only(topic) if topic else edition.board)

    @cached_property
    def topics(self) -> list["Standing"]:
        return [replace(self, board=self.board.part([at])) for at in range(len(self.board.topics))]

    @cached_property
    def _incomplete(self) -> bool:
        """A topic without any label does not count: it is left out of the scores."""
        return any(len(table.labelled) and table.provisional for table in self.board.tables)

    @cached_property
    def outlook(self) -> Outlook | None:
        """Only MAP is estimated."""
        is_map = self.measure.family is MAP.family and self.measure.plain
        outlook = self.edition.outlook if is_map and self._incomplete else None
        # A large study's kept estimates may be from when a label that is now gone made it complete.
        return outlook if outlook and self._part_of(outlook).kind != "exact" else None

    def _part_of(self, outlook: Outlook) -> estimates.Scores:
        return outlook.by_topic[self.board.topics[0].pk][0] if self.board.whole else outlook.estimates.mean

    @property
    def limits(self) -> estimates.Scores | None:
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
            for table, scores in zip(self.board.tables, self.board.per_query(self.measure), strict=True)
        ]

    @cached_property
    def per_topic(self) -> Scores:
        """(runs, topics)."""
        return self.board.per_topic(self.measure, self.per_query)

    @cached_property
    def values(self) -> Scores:
        """(runs,), over all queries of the topics that have labels, as trec_eval averages."""
        return self.board.overall(self.measure, self.per_query)

    @property
    def on_labels(self) -> Scores:
        """`values` with unjudged images as not relevant, which is what trec_eval makes of the export."""
        return self.board.overall(self.measure)

    @cached_property
    def judged(self) -> Scores:
        """(runs,): the mean share of a ranking that has labels, in the topics that are scored."""
        shares = zip(self.board.judged_share(), self.board.tables, strict=True)
        return np.hstack([share for share, table in shares if len(table.labelled)]).mean(axis=1)

    @property
    def copies(self) -> tuple[int, int]:
        """How many images are left out of a query's results as its copies, and as its near copies."""
        if not (own := sum(len(images) for table in self.board.tables for images in table.own_images)):
            return 0, 0
        near = sum(self.edition.near_copies[table.topic_id] for table in self.board.tables)
        return own - near, near

    @cached_property
    def comparison(self) -> Comparison | None:
        """Who is best, and the tests. None while there are no scores."""
        comparison = Comparison.of(self.measure, self.per_query, self._doubt()) if self.board.runs else None
        # Summed in another order, 0.2875 could be rounded another way.
        return comparison and replace(comparison, values=self.values)

    def _doubt(self) -> Scores | None:
        if self.kind == "exact" or self.edition.as_labelled:
            return None
        if self.limits and self.kind == "interval":
            return self.limits.doubt
        low, high = (self.limits.low, self.limits.high) if self.limits else self.board.extremes(self.measure)
        # Runs that have the same score in every case are known to be level.
        fixed = high - low < 1e-12
        apart = (low[:, None] > high + 1e-12) | np.outer(fixed, fixed) | np.eye(len(low), dtype=bool)
        return np.where(apart | apart.T, 0, np.nan)
