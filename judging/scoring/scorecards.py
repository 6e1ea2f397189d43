"""The one source of a study's figures: how its runs stand on a measure, with all that qualifies it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from judging.evaluation.comparison import Comparison, merit_of
from judging.evaluation.measures import Measure, measure
from judging.evaluation.pooling import estimates
from judging.scoring import ceilings, tallies
from judging.scoring.outlooks import Outlook, target_in, usual_measure
from judging.scoring.run_sets import RunSet, Scores
from judging.scoring.study_state import StudyState
from judging.scoring.topic_tables import Ids
from judging.studies.models import Topic

MAP = measure("MAP")
NOBODY = -1

Kind = Literal["exact", "interval", "bounds", "provisional", "unchecked"]


def leading_measure(study_state: StudyState) -> Measure:
    return measure(name) if (name := study_state.measure_name) else usual_measure(study_state.is_graded)


def _order_is_known(ends: Scores, others: Scores) -> np.ndarray:
    """Both are (2, ...) lowest and highest. Runs with the same score in every case are known to be level."""
    (low, high), (other_low, other_high) = ends, others
    fixed = (high - low < 1e-12) & (other_high - other_low < 1e-12)
    return (low > other_high + 1e-12) | (other_low > high + 1e-12) | fixed


def _doubt_within(ends: Scores) -> Scores:
    known = _order_is_known(ends[:, :, None], ends[:, None]) | np.eye(ends.shape[1], dtype=bool)
    return np.where(known, 0, np.nan)


@dataclass(frozen=True)
class Scorecard:
    study_state: StudyState
    measure: Measure
    run_set: RunSet
    """The whole study's, or one topic of it."""

    @classmethod
    def of(
        cls, study_state: StudyState, measure: Measure | None = None, topic: Topic | None = None
    ) -> "Scorecard":
        run_set = study_state.run_set.only(topic) if topic else study_state.run_set
        return cls(study_state, measure or leading_measure(study_state), run_set)

    def of_topic(self, place: int) -> "Scorecard":
        return replace(self, run_set=self.run_set.part([place]))

    @property
    def is_estimable(self) -> bool:
        return bool(self.run_set.tables and target_in(self.run_set, self.measure))

    def _here(self, of_all_topics: np.ndarray) -> np.ndarray:
        return of_all_topics if self.run_set.places is None else of_all_topics[self.run_set.places]

    @cached_property
    def outlook(self) -> Outlook | None:
        counts = self.run_set.counts
        if not (self.run_set.provisional and (outlook := self.study_state.outlook_of(self.measure))):
            return None
        if not (self._here(outlook.covered) & (counts.judged < counts.pool)).any():
            return None
        # A large study's kept estimates may be from when a label that is now gone made it complete.
        return outlook if outlook.estimates.is_unchecked or self._part_of(outlook).kind != "exact" else None

    def _part_of(self, outlook: Outlook) -> estimates.Intervals:
        if self.run_set.places is None:
            return outlook.estimates.mean
        return outlook.estimates.of_topic(int(self._here(outlook.rows)[0]))

    @cached_property
    def scored_topics(self) -> np.ndarray:
        """(topics,) whether each has scores. Without labels, it has them only as an estimate."""
        return self._here(self.outlook.covered) if self.outlook else self.run_set.counts.started

    @cached_property
    def _open(self) -> np.ndarray:
        """(topics,) those that have scores, and images still to judge."""
        return self.scored_topics & (self.run_set.counts.judged < self.run_set.counts.pool)

    @cached_property
    def kind(self) -> Kind:
        """With an interval the values are estimates, and unchecked ones are a model's.

        With bounds, and where provisional, unjudged images count as not relevant.
        """
        if not (outlook := self.outlook):
            return "provisional" if self._open.any() else "exact"
        return "unchecked" if outlook.estimates.is_unchecked else self._part_of(outlook).kind

    @cached_property
    def _extremes(self) -> Scores:
        """(2, runs, queries). A topic without labels could end anywhere."""
        ends = np.clip(self.run_set.extremes(self.measure), *self.measure.family.bounds)
        unlabelled = (self.scored_topics & ~self.run_set.counts.started)[self.run_set.topic_of_query]
        return np.where(unlabelled, np.reshape(self.measure.family.bounds, (2, 1, 1)), ends)

    @cached_property
    def limits(self) -> estimates.Intervals | None:
        """Where each value will end once the pool is judged."""
        if self.kind in ("exact", "unchecked") or self.study_state.as_labelled:
            return None
        if self.outlook:
            # A large study's estimates can be behind, while its finished topics are scored afresh.
            found, values = self._part_of(self.outlook), self.values
            if not self.outlook.behind:
                return found
            return replace(found, low=np.fmin(found.low, values), high=np.fmax(found.high, values))
        low, high = ends = self.measure.summarise_rows(self._extremes)
        known = np.isfinite(ends).all() and np.isfinite(self.values).all()
        return estimates.Intervals("bounds", self.values, low, high, np.empty(0)) if known else None

    def difference(self, first: int, second: int) -> tuple[float, float] | None:
        """The 95% interval of where one run's value minus another's will end. For a whole study."""
        whole = self.outlook and self.kind == "interval" and self.run_set.places is None
        if not (self.outlook and whole) or (ends := self.outlook.estimates.differences) is None:
            return None
        return float(ends[0, first, second]), float(ends[1, first, second])

    @cached_property
    def scores(self) -> Scores:
        """(runs, queries). NaN in a topic without scores, or where the measure is undefined."""
        run_set, scores = self.run_set, self.run_set.scores(self.measure)
        if not self.outlook:
            return scores
        estimated = self.outlook.scores[:, run_set.columns] if run_set.whole else self.outlook.scores
        scores = np.where(self._open[run_set.topic_of_query], estimated, scores)
        return np.where(self.scored, scores, np.nan)

    @cached_property
    def per_topic(self) -> Scores:
        """(runs, topics)."""
        return self.run_set.per_topic(self.measure, self.scores)

    @cached_property
    def topic_kinds(self) -> np.ndarray:
        """(topics,) what `kind` is for each."""
        estimated = self.outlook.estimates.kinds[self._here(self.outlook.rows)] if self.outlook else "exact"
        return np.where(self._open, np.where(estimated == "exact", "provisional", estimated), "exact")

    @cached_property
    def topic_limits(self) -> Scores:
        """(2, runs, topics): each topic's `limits`, or its values where it has none."""
        limits, kinds = np.array([self.per_topic] * 2), self.topic_kinds
        if self.kind == "unchecked" or self.study_state.as_labelled:
            return limits
        if (provisional := kinds == "provisional").any():
            limits = np.where(provisional, self.run_set.per_topic(self.measure, self._extremes), limits)
        if not self.outlook:
            return limits
        estimated = self.outlook.estimates.limits[:, :, self._here(self.outlook.rows)]
        return np.where(np.isin(kinds, ["interval", "bounds"]), estimated, limits)

    @cached_property
    def topic_leaders(self) -> np.ndarray:
        """(runs, topics): whether a run is among `of_topic(...).comparison.leaders`, for all at once."""
        merit, kinds = merit_of(self.measure, self.per_topic), self.topic_kinds
        first = merit == merit.max(axis=0, initial=-np.inf)
        unsure = np.isin(kinds, ["bounds", "provisional"])
        if self.study_state.as_labelled or not (unsure.any() and first.size):
            return first
        ends = self.topic_limits
        best, topics = first.argmax(axis=0), np.arange(len(kinds))
        known = _order_is_known(ends[:, None, best, topics], ends)
        known[best, topics] = True
        return first & (known.all(axis=0) | ~unsure)

    @cached_property
    def topic_winners(self) -> Ids:
        """(topics,) the place of each one's best run, or NOBODY."""
        leaders = self.topic_leaders
        return np.where(leaders.sum(axis=0) == 1, np.arange(len(leaders)) @ leaders, NOBODY)

    @cached_property
    def values(self) -> Scores:
        """(runs,), over all queries of the topics that have scores, as trec_eval averages."""
        return self.measure.summarise_rows(self.scores)

    @property
    def on_labels(self) -> Scores:
        """`values` with unjudged images as not relevant, which is what trec_eval makes of the export."""
        return self.run_set.overall(self.measure)

    @cached_property
    def scored(self) -> np.ndarray:
        """(queries,) whether its topic has scores."""
        return self.scored_topics[self.run_set.topic_of_query]

    @cached_property
    def judged(self) -> Scores:
        """(runs,): the mean share of a ranking that has labels, in the topics that are scored."""
        return self.run_set.judged_share().compress(self.scored, axis=1).mean(axis=1)

    def best_possible(self, columns: Ids | None = None) -> float | None:
        """What perfect rankings would score, on all queries or on some. None while labels may yet move it."""
        columns = np.arange(len(self.scored)) if columns is None else columns
        columns = columns[self.scored[columns]]
        if self._open[self.run_set.topic_of_query[columns]].any():
            return None
        best = self.measure.summarise(self._ceilings[columns])
        return None if np.isnan(best) else best

    @cached_property
    def _ceilings(self) -> Scores:
        return ceilings.of(self.run_set, self.measure)

    def tally(self, run: int, columns: Ids | None = None) -> tallies.Tally:
        """A run's results by their labels: on some queries, or on all that have scores."""
        counted = self._tallies[:, run, self.scored if columns is None else columns]
        relevant, results, unjudged = counted.sum(axis=1).astype(int).tolist()
        return tallies.Tally(relevant, results, unjudged, tallies.top_of(self.study_state.depth))

    @cached_property
    def _tallies(self) -> Scores:
        return tallies.of(self.run_set, tallies.top_of(self.study_state.depth))

    @cached_property
    def unanswered(self) -> list[int]:
        """For each run, the queries without any result. Once some have scores, only those count."""
        lacking = self.run_set.lengths() == 0
        return np.count_nonzero(lacking & (self.scored | ~self.scored.any()), axis=1).tolist()

    @property
    def copies(self) -> tuple[int, int]:
        """How many images are left out of a query's results as its copies, and as its near copies."""
        if not (own := int(self.run_set.counts.own_images.sum())):
            return 0, 0
        near = self.study_state.near_copies
        count = sum(near.get(topic_id, 0) for topic_id in self.run_set.topic_ids.tolist())
        return own - count, count

    @cached_property
    def comparison(self) -> Comparison | None:
        """Who is best, and the tests. None while there are no scores."""
        comparison = self._compared(self.scores, self.run_set.topic_of_query, self._doubt())
        if not (comparison and self.kind == "interval" and self.limits):
            return comparison
        # Estimates vary less between topics than the scores will, most of all where topics lack labels.
        return replace(comparison, reach=np.abs(np.array([self.limits.low, self.limits.high]) - self.values))

    def limits_among(self, columns: Ids) -> estimates.Intervals | None:
        """The 95% intervals on a tag's queries. They are known if it splits no topic."""
        found = self.outlook.among(columns) if self.outlook and self.run_set.places is None else None
        return found if found and found.kind == "interval" else None

    def among(self, columns: Ids) -> Comparison | None:
        """The same for some of the queries, such as a tag's."""
        topics, doubt = self.run_set.topic_of_query[columns], None
        if limits := self.limits_among(columns):
            doubt = limits.doubt
        elif self._open[topics].any() and self.kind != "unchecked" and not self.study_state.as_labelled:
            doubt = _doubt_within(self.measure.summarise_rows(self._extremes[..., columns]))
        return self._compared(self.scores.take(columns, axis=1), topics, doubt)

    def _compared(self, scores: Scores, topics: Ids, doubt: Scores | None) -> Comparison | None:
        if not (comparison := Comparison.of_queries(self.measure, scores, topics, doubt)):
            return None
        # Summed in another order, 0.2875 could be rounded another way.
        values = self.measure.summarise_rows(scores)
        return replace(comparison, values=values, all_sampled=self.study_state.all_sampled)

    def _doubt(self) -> Scores | None:
        if self.kind in ("exact", "unchecked") or self.study_state.as_labelled:
            return None
        if not self.limits:
            return _doubt_within(self.measure.summarise_rows(self._extremes))
        if self.kind == "interval":
            return self.limits.doubt
        return _doubt_within(np.array([self.limits.low, self.limits.high]))
