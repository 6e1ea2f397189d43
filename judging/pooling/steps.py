"""One step of planning: which topics' plans are out of date, and drawing their orders anew."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cbir_common.jobs.work import Work
from judging.evaluation.pooling import planning, strategies
from judging.evaluation.pooling.classifier import Guesses
from judging.evaluation.pooling.pool import UNJUDGED, Flags
from judging.evaluation.pooling.strategies.base import Strategy
from judging.evaluation.pooling.targets import Target
from judging.guesses.models import Guesser
from judging.guesses.reading import counting
from judging.pooling import descriptors, plans
from judging.pooling.models import TopUp
from judging.scoring.outlooks import target_of_study
from judging.scoring.pool_state import PlanRecord, PoolState, digest, states_of
from judging.scoring.run_sets import RunSet
from judging.studies.models import Study


@dataclass
class Planner:
    work: Work
    study: Study
    strategy: Strategy
    target: Target
    indexes: Sequence[Any]
    guessers: Sequence[Guesser]
    topped_up: set[int]

    @classmethod
    def of(cls, work: Work, study: Study) -> "Planner":
        strategy = strategies.get(study.strategy)
        indexes = descriptors.usable_indexes(study.collection_id) if strategy.guided else []
        guessers = counting(study.pk) if strategy.guided else []
        topped_up = set(TopUp.objects.filter(run__study=study).values_list("run", flat=True))
        return cls(work, study, strategy, target_of_study(study), indexes, guessers, topped_up)

    @cached_property
    def setting(self) -> str:
        study, folders = self.study, [one.vectors_folder.parts[-3:] for one in self.indexes]
        # A change to the team can leave labelled images wanting assessors, beyond the cutoff.
        team = study.assessors_per_image, study.overlap_percent, study.set_aside
        return digest(
            [study.strategy, study.budget_percent, team, folders, self.strategy.adaptive and self.target]
        )

    def urgent(self, run_set: RunSet, states: Sequence[PoolState]) -> list[Flags]:
        if not self.topped_up:
            return [np.zeros(len(state.image_ids), bool) for state in states]
        return [
            np.isin(state.image_ids, table.images[[run_id in self.topped_up for run_id in table.run_ids]])
            for state, table in zip(states, run_set.tables, strict=True)
        ]

    def recipe(self, state: PoolState, urgent: Flags) -> str:
        pool = state.progress.pool
        return digest([self.setting, pool.rankings, state.image_ids, urgent, pool.guesses])


class Step:
    """Some topics as they stand, and planning them anew."""

    def __init__(self, planner: Planner, run_set: RunSet) -> None:
        self.planner, self.run_set, self.states = planner, run_set, states_of(run_set, planner.guessers)
        self.urgent = planner.urgent(run_set, self.states)
        self.recipes = list(map(planner.recipe, self.states, self.urgent))
        self.known = (run_set.whole or run_set).pool_judged
        flags = [self._flags(state, recipe) for state, recipe in zip(self.states, self.recipes, strict=True)]
        self.outdated, self.moved_on, self.outgrown = np.array(flags, bool).T
        self._looked: set[int] = set()

    def _flags(self, state: PoolState, recipe: str) -> tuple[bool, bool, bool]:
        """Whether its plan no longer fits, and whether it or the study has had a round of labels since."""
        plan, record = state.plan, state.record
        if not (plan and record) or plan.recipe != recipe:
            return True, False, False
        unjudged = state.progress.labels == UNJUDGED
        if not (left := np.count_nonzero(unjudged)):
            return False, False, False
        return (
            bool(np.count_nonzero(unjudged[record.order]) < left),
            state.judged >= plan.judged + planning.round_length(plan.judged),
            self.known >= record.known + planning.round_length(record.known),
        )

    def look_again(self, places: Sequence[int]) -> None:
        planner = self.planner
        for at in set(places) - self._looked if planner.strategy.guided else ():
            state = self.states[at]
            looks = descriptors.looks_of(planner.study.collection_id, planner.indexes, state.image_ids)
            pool = replace(state.progress.pool, looks=looks)
            self.states[at] = replace(state, progress=replace(state.progress, pool=pool))
            self._looked.add(at)

    def replan(self, due: Flags, guesses: Sequence[Guesses | None], resumable: bool = False) -> bool:
        """False if another job came between."""
        work, ids = self.planner.work, self.run_set.topic_ids.tolist()
        for places in plans.in_batches(np.flatnonzero(due).tolist(), self.states):
            self.look_again([at for at in places if self.outdated[at]])
            read = {ids[at]: plan.version if (plan := self.states[at].plan) else 0 for at in places}
            with work.batch() if resumable else plans.writing(work):
                if plans.locked_versions(list(read)) != read:
                    return False
                served, planned = plans.handed_out(list(read)), []
                for at in places:
                    state, record = self.states[at], self._drawn(at, guesses[at], served[ids[at]])
                    planned.append(
                        (plan := plans.next_row(ids[at], read, state, record, self.recipes[at]), record)
                    )
                    progress = replace(state.progress, sample=record.sample)
                    self.states[at] = PoolState(state.image_ids, progress, plan, record)
                plans.store(planned)
            self.outdated[places] = False
        return True

    def _drawn(self, at: int, guesses: Guesses | None, served_ids: list[int]) -> PlanRecord:
        progress, ids = self.states[at].progress, self.states[at].image_ids
        # A strategy sees grades only through the classifier. Its own labels are yes or no.
        relevant = np.where(
            progress.labels == UNJUDGED, UNJUDGED, progress.labels >= self.planner.study.threshold
        )
        progress = replace(progress, labels=relevant)
        unjudged = np.flatnonzero(progress.labels == UNJUDGED)
        waiting = ids[unjudged[np.argsort(progress.sample.rings[unjudged])]]
        served = int(np.cumprod(np.isin(waiting, served_ids)).sum()) if served_ids else 0
        generator = np.random.default_rng(random.getrandbits(128))
        new = planning.plan(self.planner.strategy, progress, guesses, generator, served, self.urgent[at])
        return PlanRecord(ids, new.order, new.sample, progress.pool.looks, self.known)
