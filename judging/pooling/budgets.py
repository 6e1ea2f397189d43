"""Sharing a study's further labels among its topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.evaluation.pooling import planning
from judging.evaluation.pooling.classifier import Guesses
from judging.evaluation.pooling.estimates import FEWEST_DRAWS, FEWEST_LENDERS
from judging.evaluation.pooling.pool import UNJUDGED, Flags
from judging.scoring.pool_state import PoolState
from judging.scoring.run_sets import RunSet
from judging.scoring.topic_order import is_sampled, order_of
from judging.scoring.topic_tables import Ids
from judging.studies.models import NO_CUTOFF, Study

UPCOMING = 200
"""So many topics have a turn in the queue at a time."""
FEW_TOPICS = 60
"""Up to this many, a budget is spread over all of them."""
CLOSED = 0.0
"""The cutoff that lets no unjudged image through."""


@dataclass(frozen=True)
class Shares:
    upcoming: Ids
    """The places of the topics whose turns come next, in order."""
    labels: Ids | None
    """(topics,) what is left of the budget for each. None without a budget."""

    @classmethod
    def of(
        cls, study: Study, run_set: RunSet, states: Sequence[PoolState], guesses: Sequence[Guesses | None]
    ) -> "Shares":
        order, sampled = order_of(run_set), is_sampled(study)
        topics, told = [states[at].progress for at in order], [guesses[at] for at in order]
        # Of many queries, whoever has read one may as well judge a few of its images.
        page = FEWEST_DRAWS if sampled and len(topics) > FEW_TOPICS else 1
        turns = order[planning.turns_of(topics, told, page, shuffled=False)]
        labels = None
        if study.budget_percent < 100:
            budget = round(run_set.pool_size * study.budget_percent / 100)
            turns = turns[: max(0, budget - sum(state.judged for state in states))]
            labels = np.bincount(turns, minlength=len(states))
        first = np.sort(np.unique(turns, return_index=True)[1])
        return cls(turns[first[: UPCOMING * sampled]], labels)

    def cutoffs(self, states: Sequence[PoolState], urgent: Sequence[Flags], planned: Flags) -> list[float]:
        """For each topic, the priority at which its share of the budget ends."""
        if self.labels is None:
            return [NO_CUTOFF] * len(states)
        rows = zip(states, self.labels.tolist(), urgent, planned.tolist(), strict=True)
        return [
            _cutoff(state, share, first, len(states)) if is_planned else CLOSED
            for state, share, first, is_planned in rows
        ]


def _cutoff(state: PoolState, share: int, urgent: Flags, topics: int) -> float:
    assert state.record
    order = state.record.order
    places = np.flatnonzero(state.progress.labels[order] == UNJUDGED)
    # A topic that cannot borrow from others gets the draws for an interval of its own, whatever the budget.
    alone = topics < FEWEST_LENDERS or (topics <= FEW_TOPICS and state.judged >= FEWEST_DRAWS)
    least = planning.draws_missing(state.progress) if alone else 0
    released = [*places[: max(share, least)], *places[urgent[order[places]]]]
    # Images judged since the plan may still want a second assessor, so the cutoff stays beyond them.
    held = places[places > max(released, default=-1)]
    return float(held[0]) if len(held) else NO_CUTOFF
