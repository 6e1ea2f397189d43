"""The job that turns a study's strategy, measure and budget into what the queue hands out next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cbir_common.batches import batched
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.evaluation.pooling import planning
from judging.evaluation.pooling.classifier import guess
from judging.evaluation.pooling.pool import Flags
from judging.judgments.turns import SERVED
from judging.pooling import plans
from judging.pooling.budgets import CLOSED, FEW_TOPICS, UPCOMING, Shares
from judging.pooling.steps import Planner, Step
from judging.scoring import estimating
from judging.scoring.pool_state import PlanRecord, digest, states_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.topic_order import is_sampled, order_of
from judging.studies.models import NO_CUTOFF, Study

DEBOUNCE_SECONDS = 1.5
TOPICS_READ_AT_ONCE = 200
FEWEST_PAGES_A_STEP = 8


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
    planner = Planner.of(work, study)
    if not is_sampled(study) and study.turns.exists():
        plans.set_turns(work, study, {})
    together = planner.strategy.guided or study.budget_percent < 100
    if not (_plan_together if together else _plan_each)(planner, run_set):
        queue_planning(study)
    estimating.follow_if_large(study, run_set)


def adopt_plans(work: Work, study: Study, records: Mapping[int, PlanRecord]) -> None:
    """Takes over plans from another site, by topic id, so that the estimates here are the same."""
    if not (whole := run_set_of(study)).runs:
        return
    planner, run_set = (
        Planner.of(work, study),
        whole.part(np.flatnonzero(np.isin(whole.topic_ids, list(records)))),
    )
    states, ids = states_of(run_set, planner.guessers), run_set.topic_ids.tolist()
    recipes = list(map(planner.recipe, states, planner.urgent(run_set, states)))

    def adopted(at: int) -> tuple[int, PlanRecord]:
        # Here their labels are all imported, which would make none of them a draw.
        sample = records[ids[at]].sample.settled(states[at].progress.labels)
        return at, replace(records[ids[at]], sample=sample, known=whole.pool_judged)

    for places in plans.in_batches(range(len(ids)), states):
        with plans.writing(work):
            versions = plans.locked_versions([ids[at] for at in places])
            plans.store(
                [
                    (plans.next_row(ids[at], versions, states[at], one, recipes[at]), one)
                    for at, one in (adopted(at) for at in places if ids[at] in versions)
                ]
            )
    queue_planning(study)


def _plan_each(planner: Planner, run_set: RunSet) -> bool:
    """Where topics share no classifier and no budget, only a changed one with unjudged images is read."""
    key = "planned", digest([planner.setting, sorted(planner.topped_up), [run.pk for run in run_set.runs]])
    unjudged = np.flatnonzero(run_set.counts.judged < run_set.counts.pool).tolist()
    changed = [at for at in unjudged if not run_set.tables[at].remembers(key)]
    for places in batched(changed, TOPICS_READ_AT_ONCE):
        step = Step(planner, run_set.part(places))
        if not step.replan(step.outdated | step.moved_on, [None] * len(places), resumable=True):
            return False
        for table in step.run_set.tables:
            table.remember(key, bool)
    if (limited := planner.study.topics.exclude(cutoff=NO_CUTOFF)).exists():
        plans.set_cutoffs(
            planner.work, planner.study, dict.fromkeys(limited.values_list("pk", flat=True), NO_CUTOFF)
        )
    return True


def _plan_together(planner: Planner, run_set: RunSet) -> bool:
    """Of very many sampled topics, only those that are begun or about to be get a plan."""
    study, step, count = planner.study, Step(planner, run_set), len(run_set.tables)
    turns = dict(study.turns.values_list("pk", "place"))
    every = not is_sampled(study) or count <= FEW_TOPICS
    wanted = every | run_set.counts.started | np.array([one.any() for one in step.urgent])
    in_use = wanted | np.isin(run_set.topic_ids, list(turns))
    # A job that died between its plans and its cutoffs leaves nothing due.
    if planner.work.job.attempt <= 1 and not _is_time(step, in_use, list(turns.values())):
        return True
    if planner.strategy.guided:
        step.look_again(np.flatnonzero(step.outdated & wanted).tolist())
    else:
        # The shares go by the plans whether images are drawn at random, so there must be one.
        wanted[order_of(run_set)[0]] = True
        if not step.replan(wanted & step.outdated, [None] * count):
            return False
    topics = [state.progress for state in step.states]
    guesses = guess(topics, planner.target) if planner.strategy.guided else [None] * count
    shares = Shares.of(study, run_set, step.states, guesses)
    upcoming = np.isin(np.arange(count), shares.upcoming)
    wanted |= upcoming if shares.labels is None else shares.labels > 0
    learned = upcoming & step.outgrown if planner.strategy.guided else False
    if not step.replan(wanted & (step.outdated | step.moved_on | learned), guesses):
        return False
    ids = run_set.topic_ids.tolist()
    plans.set_cutoffs(
        planner.work, study, dict(zip(ids, shares.cutoffs(step.states, step.urgent, wanted), strict=True))
    )
    if is_sampled(study):
        sizes = {ids[at]: planning.round_length(step.states[at].judged) for at in shares.upcoming.tolist()}
        plans.set_turns(planner.work, study, sizes)
    return True


def _is_time(step: Step, in_use: Flags, places: Sequence[float]) -> bool:
    """Many topics take seconds to plan, so there a step is some pages long."""
    study, counts = step.planner.study, step.run_set.counts
    if (step.outdated & in_use).any() or (is_sampled(study) and not places and step.run_set.provisional):
        return True
    unplanned = study.topics.filter(plan=None, pool__isnull=False).exclude(pool__query_ids=[])
    if study.budget_percent < 100 and unplanned.exclude(cutoff=CLOSED).exists():
        return True
    served = sum(place > SERVED for place in places)
    if len(counts.pool) <= UPCOMING or not is_sampled(study):
        return bool(served or (step.moved_on & in_use).any())
    return served >= min(max(FEWEST_PAGES_A_STEP, int(counts.started.sum()) // 3), len(places) // 2 + 1)
