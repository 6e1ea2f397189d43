"""The job that turns a study's strategy and budget into what the queue hands out next."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cbir_common.batches import batched
from cbir_common.database import turns
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.evaluation.pooling import planning, strategies
from judging.evaluation.pooling.classifier import Guesses, guess
from judging.evaluation.pooling.pool import UNJUDGED, Flags
from judging.evaluation.pooling.strategies.base import Strategy
from judging.judgments import statements
from judging.pooling import descriptors
from judging.pooling.models import TopUp
from judging.scoring import estimating
from judging.scoring.models import Plan
from judging.scoring.pool_state import PlanRecord, PoolState, digest, states_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.studies.locks import lock
from judging.studies.models import NO_CUTOFF, Study, Topic

AHEAD_OF_ALL = -1.0

DEBOUNCE_SECONDS = 1.5
TOPICS_READ_AT_ONCE = 200
TOPICS_WRITTEN_AT_ONCE = 5


def queue_planning(study: Study, listed: bool = False, delay: float = 0) -> None:
    """A `listed` job shows on the study's pages, which reload when it ends."""
    scope, key = study.scope if listed else "", f"plan:{study.pk}:{listed}"
    jobs.enqueue(
        plan_study, "Plan what is judged next", {"study_id": study.pk}, scope=scope, key=key, delay=delay
    )


def plan_study(work: Work, study_id: int) -> None:
    study = Study.objects.filter(pk=study_id).first()
    if not study or not (run_set := run_set_of(study)).runs:
        return
    strategy = strategies.get(study.strategy)
    indexes = descriptors.usable_indexes(study.collection_id) if strategy.guided else []
    topped_up = set(TopUp.objects.filter(run__study=study).values_list("run", flat=True))
    planner = Planner(work, study, strategy, indexes, topped_up)
    if strategy.guided or study.budget_percent < 100:
        planner.plan(run_set, together=True)
    else:
        planner.plan_each(run_set)
    estimating.follow_if_large(run_set)


@dataclass
class Planner:
    work: Work
    study: Study
    strategy: Strategy
    indexes: Sequence[Any]
    topped_up: set[int]

    @cached_property
    def setting(self) -> tuple[Any, ...]:
        study, folders = self.study, [one.vectors_folder.parts[-3:] for one in self.indexes]
        # A change to the team can leave labelled images wanting assessors, beyond the cutoff.
        team = study.assessors_per_image, study.overlap_percent, study.set_aside
        return study.strategy, study.budget_percent, team, folders

    def plan_each(self, run_set: RunSet) -> None:
        """Where topics share no classifier and no budget, only a changed one with unjudged images is read."""
        key = "planned", digest([self.setting, sorted(self.topped_up), [run.pk for run in run_set.runs]])
        unjudged = np.flatnonzero(run_set.counts.judged < run_set.counts.pool).tolist()
        changed = [at for at in unjudged if not run_set.tables[at].remembers(key)]
        for places in batched(changed, TOPICS_READ_AT_ONCE):
            if not self.plan(part := run_set.part(places), together=False):
                return
            for table in part.tables:
                table.remember(key, bool)
        if (limited := self.study.topics.exclude(cutoff=NO_CUTOFF)).exists():
            self._set_cutoffs(dict.fromkeys(limited.values_list("pk", flat=True), NO_CUTOFF))

    def plan(self, run_set: RunSet, together: bool) -> bool:
        """False if another job came between, and so a new one is queued."""
        states, due = states_of(run_set), {}
        urgent = _urgent(self.topped_up, run_set, states)
        for at, state in enumerate(states):
            recipe = digest([self.setting, state.progress.pool.rankings, state.image_ids, urgent[at]])
            if not state.plan or state.plan.recipe != recipe:
                pool = replace(state.progress.pool, looks=descriptors.looks_of(self.indexes, state.image_ids))
                states[at], due[at] = replace(state, progress=replace(state.progress, pool=pool)), recipe
            elif _has_moved_on(state):
                due[at] = recipe
        # A job that died between its plans and its cutoffs leaves nothing due.
        if not due and self.work.job.attempt <= 1:
            return True
        guesses = guess([one.progress for one in states]) if self.strategy.guided else [None] * len(states)
        topics = run_set.topics
        for places in batched(list(due), TOPICS_WRITTEN_AT_ONCE):
            # A job that steps aside starts over, which would repeat what all topics share.
            with self._turn() if together else self.work.batch():
                for at in places:
                    planned = _replan(topics[at], self.strategy, states[at], guesses[at], urgent[at], due[at])
                    if not planned:
                        queue_planning(self.study)
                        return False
                    states[at] = planned
        if together:
            cutoffs = zip(topics, _cutoffs(self.study, states, guesses, urgent), strict=True)
            self._set_cutoffs({topic.pk: cutoff for topic, cutoff in cutoffs if cutoff != topic.cutoff})
        return True

    def _turn(self) -> AbstractContextManager[Any]:
        turns.give_way()
        return self.work.transaction()

    def _set_cutoffs(self, cutoffs: Mapping[int, float]) -> None:
        for topic_ids in batched(sorted(cutoffs), TOPICS_READ_AT_ONCE // 4):
            with self._turn():
                for pk in topic_ids:
                    Topic.objects.filter(pk=pk).update(cutoff=cutoffs[pk])


def _urgent(topped_up: set[int], run_set: RunSet, states: Sequence[PoolState]) -> list[Flags]:
    return [
        np.isin(state.image_ids, table.images[[run_id in topped_up for run_id in table.run_ids]])
        for state, table in zip(states, run_set.tables, strict=True)
    ]


def _has_moved_on(state: PoolState) -> bool:
    plan, record = state.plan, state.record
    assert plan and record
    unjudged = np.flatnonzero(state.progress.labels == UNJUDGED)
    lost_labels = not np.isin(unjudged, record.order).all()
    return lost_labels or (
        len(unjudged) > 0 and state.judged >= plan.judged + planning.round_length(plan.judged)
    )


def _replan(
    topic: Topic, strategy: Strategy, state: PoolState, guesses: Guesses | None, urgent: Flags, recipe: str
) -> PoolState | None:
    """None if another job has planned the topic meanwhile."""
    # The queue takes the same lock, so no page is handed out between reading the leases and reordering.
    lock(topic)
    version = state.plan.version if state.plan else 0
    if (Plan.objects.filter(topic=topic).values_list("version", flat=True).first() or 0) != version:
        return None
    progress, ids = state.progress, state.image_ids
    unjudged = np.flatnonzero(progress.labels == UNJUDGED)
    waiting = ids[unjudged[np.argsort(progress.sample.rings[unjudged])]]
    served = np.isin(waiting, list(topic.assignments.values_list("item__image", flat=True)))
    new = planning.plan(
        strategy, progress, guesses, np.random.default_rng(), int(np.cumprod(served).sum()), urgent
    )
    record = PlanRecord(ids, new.order, new.sample, progress.pool.looks)
    plan = Plan(topic=topic, version=version + 1, recipe=recipe, judged=state.judged, arrays=record.packed())
    plan.save()

    # Images that have a label and want more assessors come first, so that each page is finished.
    topic.items.filter(label__isnull=False, needed__gt=0).update(priority=AHEAD_OF_ALL)
    statements.set_order(topic.pk, ids[new.order].tolist())
    return PoolState(ids, replace(progress, sample=new.sample), plan, record)


def _cutoffs(
    study: Study, states: Sequence[PoolState], guesses: Sequence[Guesses | None], urgent: Sequence[Flags]
) -> list[float]:
    """For each topic, the priority at which its share of the budget ends."""
    if study.budget_percent == 100:
        return [NO_CUTOFF] * len(states)
    topics = [state.progress for state in states]
    budget = round(sum(topic.pool.size for topic in topics) * study.budget_percent / 100)
    left = max(0, budget - sum(state.judged for state in states))
    shares = np.bincount(planning.turns_of(topics, guesses)[:left], minlength=len(topics))
    cutoffs = []
    for state, share, first in zip(states, shares, urgent, strict=True):
        assert state.record
        order = state.record.order
        places = np.flatnonzero(state.progress.labels[order] == UNJUDGED)
        released = [
            *places[: max(share, planning.draws_missing(state.progress))],
            *places[first[order[places]]],
        ]
        # Images judged since the plan may still want a second assessor, so the cutoff stays beyond them.
        held = places[places > max(released, default=-1)]
        cutoffs.append(float(held[0]) if len(held) else NO_CUTOFF)
    return cutoffs
