"""Estimating one measure of a study: which topics the labels speak for, and when a model's verdict stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from judging.evaluation.measures import Measure
from judging.evaluation.pooling.estimates import FEWEST_LENDERS, estimate
from judging.evaluation.pooling.pool import Flags
from judging.evaluation.pooling.targets import Target
from judging.guesses.models import Guesser
from judging.scoring.blocks import Block
from judging.scoring.model_verdicts import unchecked_scores
from judging.scoring.outlooks import group_key, target_in
from judging.scoring.pool_state import digest, states_of
from judging.scoring.run_sets import RunSet
from judging.scoring.study_estimates import StudyEstimates
from judging.scoring.tag_columns import columns_by_tag, tagged_in
from judging.scoring.topic_order import begun_in_order
from judging.scoring.topic_tables import Ids

MOST_TAGS = 200


@dataclass(frozen=True)
class Estimation:
    """One measure of a study, on its labels and guesses as they are."""

    run_set: RunSet
    measure: Measure
    target: Target
    guessers: Sequence[Guesser]

    @classmethod
    def of(cls, run_set: RunSet, measure: Measure, guessers: Sequence[Guesser]) -> "Estimation | None":
        """None where there is nothing to estimate, or nothing to go by."""
        if not (run_set.runs and run_set.provisional and (guessers or run_set.counts.started.any())):
            return None
        target = target_in(run_set, measure)
        return cls(run_set, measure, target, guessers) if target else None

    @cached_property
    def sampled(self) -> Flags:
        """(topics,) those that the labels can speak for."""
        counts = self.run_set.counts
        if begun_in_order(self.run_set) < FEWEST_LENDERS:
            return counts.started
        return counts.started | (counts.pool > 0)

    @cached_property
    def topics(self) -> Flags:
        """(topics,) those that the labels or the guesses can."""
        return self.sampled | (self.run_set.counts.pool > 0) if self.guessers else self.sampled

    def _digest(self, *arrays: str) -> str:
        """Of each table's arrays of these names, however the tables are grouped into blocks."""

        def of(block: Block) -> bytes:
            return "".join(digest(getattr(table, name) for name in arrays) for table in block.tables).encode()

        parts = b"".join(
            block.remember(("digest", *arrays), partial(of, block)) for block in self.run_set.blocks
        )
        return digest([np.frombuffer(parts, np.uint8)])

    @cached_property
    def shape(self) -> str:
        """Estimates of another shape are of no use."""
        run_set, first = self.run_set, self.run_set.tables[0]
        setting = [one.pk for one in (*run_set.runs, *self.guessers)], first.threshold, first.top_grade
        return digest([setting, run_set.topic_ids, self._digest("images")])

    @cached_property
    def labels(self) -> str:
        """Estimates from other labels or guesses are only behind."""
        return digest([self._digest("labelled", "grades"), [one.version for one in self.guessers]])

    @cached_property
    def tags(self) -> list[Ids]:
        """The topics of each tag that splits none."""
        run_set, groups = self.run_set, []
        for columns in list(columns_by_tag(run_set, tagged_in(run_set.study_id)).values())[:MOST_TAGS]:
            places = np.unique(run_set.topic_of_query[columns])
            groups += [places] * (int(run_set.counts.queries[places].sum()) == len(columns))
        return groups

    def facts(self) -> str:
        """A digest of all that `compute` rests on."""
        run_set = self.run_set
        part = run_set.part(np.flatnonzero(self.sampled))
        topics = [state.progress for state in states_of(part, self.guessers)]
        drawn = (part for one in topics for part in (one.undecided, one.sample.rings))
        return digest([self.shape, self.labels, self.sampled, *drawn, *self.tags])

    def compute(self, bounds_only: bool = False) -> StudyEstimates | None:
        """With guesses, the model's own verdict stands until people's labels can correct all of it."""
        counts = self.run_set.counts
        found = self._from_labels(self.sampled, bounds_only)
        if found and (found.kinds[~counts.started[self.sampled]] == "bounds").any():
            found = self._from_labels(counts.started, bounds_only)
        if not self.guessers:
            return found
        # Bounds that settle the matter need no model.
        telling = found and (found.mean.kind == "interval" or (found.lead and found.lead.decided))
        return found if found and telling and len(found.kinds) == self.topics.sum() else self._unchecked()

    def _from_labels(self, covered: Flags, bounds_only: bool) -> StudyEstimates | None:
        if not covered.any():
            return None
        states = states_of(self.run_set.part(np.flatnonzero(covered)), self.guessers)
        estimates, rows = (
            estimate([one.progress for one in states], bounds_only, self.target),
            covered.cumsum() - 1,
        )
        groups = {
            group_key(places): estimates.over(rows[known])
            for places in self.tags
            if len(known := places[covered[places]])
        }
        found = replace(StudyEstimates.of(estimates), covered=covered, groups=groups)
        if estimates.mean.kind != "interval":
            return found
        first, second = np.indices((count := len(self.run_set.runs), count)).reshape(2, -1)
        _, *ends = estimates.difference(first, second)
        return replace(found, differences=np.reshape(ends, (2, count, count)))

    def _unchecked(self) -> StudyEstimates | None:
        counts, scores = self.run_set.counts, unchecked_scores(self.run_set, self.guessers, self.measure)
        if not (covered := ~np.isnan(scores[0, counts.edges[:-1]])).any():
            return None
        return StudyEstimates.unchecked(
            scores[:, covered[self.run_set.topic_of_query]], counts.queries, covered
        )
