"""A candidate against one of a study's runs, for CI. Unless it is kept, the study stays as it was."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from django.contrib.auth.models import User

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.wording import counted, some
from judging.evaluation import measures
from judging.evaluation.paired import verdict
from judging.evaluation.paired.pair import BASELINE, CANDIDATE, Pair, reach
from judging.evaluation.rankings import NOTHING, UNJUDGED
from judging.exchange.drafts import Draft
from judging.exchange.matching import UNKNOWN
from judging.exchange.outside_runs import accept_runs, check_order, staged_answers
from judging.runs import pools, updates
from judging.runs import services as runs
from judging.runs.engines import running
from judging.runs.engines.matching import Matcher, ranking
from judging.runs.models import Engine, Run
from judging.runs.residuals import training_images
from judging.scoring.tables import tables_of
from judging.studies.models import Study

Ranked = Mapping[int, np.ndarray | list[int]]
"""Image ids, best first, by query id. UNKNOWN is an image that the study does not have."""


@dataclass(frozen=True)
class Terms:
    measure: str = ""
    max_drop: float = 0
    complete: bool = False
    """Results without a label are not relevant."""
    order: str = ""
    keep: bool = False
    """The candidate becomes a run of the study, and its results join the pool."""
    name: str = ""


def run_named(study: Study, name: str) -> Run:
    """An engine's name stands for its newest run."""
    newest = pools.current_runs(study).filter(engine__name=name).order_by("pk")
    if run := study.runs.filter(name=name).first() or newest.last():
        return run
    names = [f"“{run}”" for run in pools.current_runs(study).order_by("-pk")]
    raise InputError(f"The study has no run “{name}”. It has {some(names, 8) or 'no finished run yet'}.")


def engine_named(study: Study, name: str) -> Engine:
    if engine := study.engines.filter(name=name).first():
        return engine
    names = [f"“{engine}”" for engine in study.engines.all()]
    raise InputError(f"The study has no engine “{name}”. It has {some(names, 8) or 'none yet'}.")


def queue_gate(baseline: Run, candidate: Run | Engine | Draft, terms: Terms, user: User) -> Job:
    """The job's result is the `Outcome`."""
    study = baseline.study
    terms = replace(terms, measure=terms.measure or ("nDCG@10" if study.is_graded else "map"))
    verdict.check_terms(measures.measure(terms.measure), terms.max_drop)
    _check_comparable(baseline)
    source: dict[str, int | str]
    if isinstance(candidate, Run):
        _check_comparable(candidate)
        source = {"run_id": candidate.pk}
    elif isinstance(candidate, Engine):
        kept = running.queue_run(candidate, user, terms.name) if terms.keep else None
        source = {"run_id": kept.pk} if kept else {"engine_id": candidate.pk}
    elif terms.keep:
        names = [terms.name or candidate.preview()["runs"][0]["name"]]
        source = {"import_id": accept_runs(study, candidate, names, user, order=terms.order).pk}
    else:
        check_order(candidate.preview(), terms.order)
        source = {"token": candidate.token}
    params = {"baseline_id": baseline.pk, "terms": asdict(terms), **source}
    return enqueue(decide, f"Gate against {baseline}"[:200], params, scope=study.scope, owner=user)


def _check_comparable(run: Run) -> None:
    if not run.finished:
        raise InputError(f"The run “{run}” has not finished.")
    if run.last_image_id != run.study.last_image_id:
        raise InputError(f"“{run}” was made before the study took in new images. Make that run again.")
    if lacking := runs.active_queries(run.study).exclude(pk__in=run.rankings.values("query")).count():
        raise InputError(f"“{run}” lacks {counted(lacking, 'query')} added since. Make that run again.")


def decide(
    work: Work,
    baseline_id: int,
    terms: dict[str, Any],
    run_id: int = 0,
    import_id: int = 0,
    engine_id: int = 0,
    token: str = "",
) -> None:
    baseline, given = Run.objects.get(pk=baseline_id), Terms(**terms)
    study = baseline.study
    if import_id:
        run_id = _awaited(work, Job.objects.get(pk=import_id)).result["runs"][0]
    if run_id:
        if not (run := study.runs.get(pk=run_id)).finished and run.job:
            _awaited(work, run.job)
        candidate = _stored(run)
    elif engine_id:
        candidate = _asked(work, study.engines.get(pk=engine_id))
    else:
        answers = staged_answers(draft := Draft(study.pk, token), given.order)
        candidate = {query_id: np.asarray(images) for query_id, (images, _) in answers.items()}
    updates.require_settled(study)
    _check_comparable(baseline)
    measure = measures.measure(given.measure)
    pair, notices = _pair(study, _stored(baseline), candidate, reach(measure, study.depth), given.complete)
    updates.require_settled(study)
    outcome = verdict.decide(pair, measure, given.max_drop)
    figures = replace(outcome, notices=notices + outcome.notices).plain()
    work.finish(figures | {"baseline_run": baseline.name, "run_id": run_id or None})
    if token:
        draft.discard()


def _awaited(work: Work, job: Job) -> Job:
    if job.state != JobState.DONE:
        work.wait(job)
    return job


def _stored(run: Run) -> Ranked:
    rows = run.rankings.values_list("query", "images").iterator()
    return {query_id: np.frombuffer(images, pools.IMAGE_ID) for query_id, images in rows}


def _asked(work: Work, engine: Engine) -> Ranked:
    queries = list(runs.active_queries(engine.study).select_related("blob"))
    answers = running.ask_all(engine, queries, work)
    found = Matcher(engine).find(name for names in answers.values() for name in names)
    return {query_id: ranking(names, found) for query_id, names in answers.items()}


def _pair(
    study: Study, baseline: Ranked, candidate: Ranked, ranks: int, complete: bool
) -> tuple[Pair, list[str]]:
    tables = [table for table in tables_of(study, list(study.topics.all())) if table.query_ids]
    if not (size := sum(len(table.query_ids) for table in tables)):
        raise InputError("The study has no queries yet.")
    withdrawn, training = list(study.withdrawn_images.values_list("pk", flat=True)), training_images(study.pk)
    images, labels = np.zeros((2, size, ranks), np.int64), np.full((2, size, ranks), NOTHING, np.int16)
    counts, rows = np.zeros((size, len(study.scale)), np.int64), count()
    for table in tables:
        grades, absent = table.grades, {*withdrawn, *training.get(table.topic_id, []), *table.truth.ignored}
        for query_id, own, row in zip(table.query_ids, table.own_images, rows, strict=False):
            counts[row] = np.bincount(grades[~np.isin(table.labelled, own)], minlength=len(study.scale))
            for side, ranked in enumerate((baseline, candidate)):
                head = ranked.get(query_id, [])[: ranks + len(absent) + len(own)]
                kept = np.array(
                    [one for one in head if one not in absent and one not in own][:ranks], np.int64
                )
                images[side, row, : len(kept)] = kept
                labels[side, row, : len(kept)] = np.where(kept == UNKNOWN, UNJUDGED, table.grades_of(kept))
    # The baseline's unknown images are not relevant, as under Results. The candidate's could be anything.
    unknown = (images == UNKNOWN) & (labels == UNJUDGED)
    new = unknown[CANDIDATE] & ~unknown[BASELINE]
    images[CANDIDATE, new] = images.max() + 1 + np.arange(new.sum())
    sizes = [len(table.query_ids) for table in tables]
    complete_to = np.repeat([table.truth.complete_to for table in tables], sizes)[:, None]
    scored = np.repeat([complete or len(table.labelled) > 0 for table in tables], sizes)
    scored |= complete_to[:, 0] > 0
    own_left_out = np.array([bool(own) for table in tables for own in table.own_images])
    topic = np.repeat(np.arange(len(tables)), sizes)
    pair = Pair(images, labels, counts, topic, scored, own_left_out, study.depth, study.threshold)
    unlisted = pair.unjudged & (complete | (images <= complete_to) | (unknown & (complete_to > 0)))
    empty = labels[:, :, 0] == NOTHING
    unfound = empty.all(axis=0) & ~scored
    noted = {
        "queries for which the baseline has no result": np.sum(empty[BASELINE] & ~unfound),
        "queries for which the candidate has no result": np.sum(empty[CANDIDATE] & ~unfound),
        "queries left out because neither run found anything for them, which flatters both": unfound.sum(),
        "queries without any label, left out of the figures but not of the verdict": np.sum(
            ~scored & ~unfound
        ),
        "results of the candidate that cannot be judged until the study has their images": np.sum(
            unknown[CANDIDATE] & (complete_to == 0)
        ),
    }
    notices = [f"{what}: {number:,}" for what, number in noted.items() if number]
    return pair.completed(unlisted) if unlisted.any() else pair, notices
