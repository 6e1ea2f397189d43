"""Making a run by asking an engine every query of its study."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import ACTIVE
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.runs import services as runs
from judging.runs import updates
from judging.runs.engines.asking import Asker, Reply
from judging.runs.engines.matching import Matcher, ranking
from judging.runs.models import Engine, Run
from judging.studies.locks import lock
from judging.studies.models import Query

EXAMPLES = 5
TURN_SECONDS = 15
"""After this long, a run lets waiting jobs have its worker."""


def checked_asker(engine: Engine) -> Asker:
    asker, queries = Asker(engine), runs.active_queries(engine.study)
    runs.require_queries(engine.study)
    if not asker.template.sends_text and queries.filter(blob=None).exists():
        raise InputError(f"The study has typed queries, but the request of “{engine}” has no {{{{query}}}}.")
    if not asker.template.sends_pictures and queries.filter(text="").exists():
        raise InputError(
            f"The study has picture queries, but the request of “{engine}” has no {{{{picture}}}}."
        )
    return asker


@transaction.atomic
def queue_run(engine: Engine, user: User | None, name: str = "") -> Run:
    """A new run, unless one that asks the same is under way and no other name is wanted."""
    asker, name = checked_asker(engine), name and runs.checked_name(name)
    lock(engine.study)
    engine.study.refresh_from_db()
    if not (engine.study.last_image_id or engine.picture_path) and engine.study.collection.images.exists():
        raise InputError("The collection's pictures have yet to join the study. An owner can take them in.")
    provenance = _provenance(asker)
    for run in engine.runs.filter(job__state__in=ACTIVE, finished=None, withdrawn=False):
        if name in ("", run.name) and run.provenance["request"] == provenance["request"]:
            return run
    run = runs.new_run(engine.study, name or engine.name, user, engine=engine, provenance=provenance)
    runs.queue(run, user, make_run)
    return run


@transaction.atomic
def resume_run(run: Run, user: User | None) -> None:
    """Asks only the queries that have no answer yet."""
    lock(run.study)
    run.refresh_from_db()
    checked_asker(_engine_of(run))
    if not (run.finished or (run.job and run.job.active)):
        runs.queue(run, user, make_run)


def stop_runs(engine: Engine) -> None:
    for run in engine.runs.filter(job__state__in=ACTIVE, finished=None).select_related("job"):
        assert run.job
        jobs.cancel(run.job)


def _engine_of(run: Run) -> Engine:
    if not run.engine:
        raise InputError("This run has no engine to ask. It may have been deleted.")
    return run.engine


def _provenance(asker: Asker) -> dict[str, Any]:
    """Exports show it, so it has only a digest of the request, in which somebody may have put a key."""
    engine = asker.engine
    request = repr((engine.url, engine.body, engine.results_path, engine.id_path, engine.picture_path))
    return {
        "engine": engine.name,
        "host": asker.target.address,
        "request": hashlib.sha256(request.encode()).hexdigest()[:12],
        "results_asked_for": asker.count if "count" in asker.template.used else None,
    }


def _batches(work: Work, asker: Asker, queries: Sequence[Query], done: int = 0) -> Iterator[list[Reply]]:
    total = done + len(queries)
    with closing(asker.batches(queries)) as batches:
        for batch in batches:
            # It also ends the asking when the job has been cancelled.
            work.progress(done := done + len(batch), total)
            if batch:
                yield batch


def _failed(queries: Sequence[Query], failures: Mapping[str, str], missing: int, total: int) -> InputError:
    first = next(query for query in queries if str(query.pk) in failures)
    return InputError(
        f"No answer to {missing:,} of {counted(total, 'query')}. For “{first}”: {failures[str(first.pk)]}"
    )


def ask_all(engine: Engine, queries: Sequence[Query], work: Work) -> dict[int, list[str]]:
    """Each query's ids, best first, or an error if any has no answer. Nothing is stored."""
    answers, failures = {}, {}
    for batch in _batches(work, checked_asker(engine), queries):
        for reply in batch:
            if reply.failure:
                failures[str(reply.query.pk)] = reply.failure
            else:
                answers[reply.query.pk] = [result.name for result in reply.results]
    if failures:
        raise _failed(queries, failures, len(queries) - len(answers), len(queries))
    return answers


def make_run(work: Work, run_id: int) -> None:
    run = Run.objects.select_related("study", "engine__study__collection").get(pk=run_id)
    if not run.finished:
        asker = checked_asker(_engine_of(run))
        _start(work, run, asker)
        matcher = Matcher(asker.engine)
        while not _finish(work, run):
            _answer_the_rest(work, run, asker, matcher)


def _start(work: Work, run: Run, asker: Asker) -> None:
    """One run never mixes the answers to two requests. Answers with no known id are not worth keeping."""
    provenance = _provenance(asker)
    if run.provenance["request"] != provenance["request"] or _nothing_matched(run):
        with work.transaction():
            run.rankings.all().delete()
            run.provenance, run.failures = provenance, {}
            run.save(update_fields=["provenance", "failures"])


def _answer_the_rest(work: Work, run: Run, asker: Asker, matcher: Matcher) -> None:
    queries = list(runs.unanswered(run).select_related("blob"))
    # Those that failed before go last, or they could stop every try before the others are asked.
    queries.sort(key=lambda query: str(query.pk) in run.failures)
    run.failures = {key: run.failures[key] for query in queries if (key := str(query.pk)) in run.failures}
    missing, turn_ends = len(queries), time.monotonic() + TURN_SECONDS
    done = run.rankings.filter(query__withdrawn=False).count()
    for batch in _batches(work, asker, queries, done):
        answered = [reply for reply in batch if not reply.failure]
        run.failures |= {str(reply.query.pk): reply.failure for reply in batch if reply.failure}
        for reply in answered:
            run.failures.pop(str(reply.query.pk), None)
        _store(work, run, answered, matcher, asker)
        missing -= len(answered)
        # The next turn would know nothing of a pause that the engine has asked for.
        if (
            answered
            and missing
            and time.monotonic() > turn_ends
            and not asker.paused
            and work.keeps_others_waiting
        ):
            work.requeue()
    if run.failures:
        raise _failed(queries, run.failures, missing, done + len(queries))
    if _nothing_matched(run):
        example = run.study.all_images.values_list("name", flat=True).first()
        here = f"Ids here look like “{example}”." if example else "It has none yet."
        raise InputError(
            f"No id in the answers, such as “{run.provenance['unknown_examples'][0]}”, names an image of "
            f"this study. {here} Mend the path to the id, or give a path to the picture."
        )


def _nothing_matched(run: Run) -> bool:
    return 0 < run.provenance.get("results", 0) == run.provenance["unknown_ids"]


def _store(work: Work, run: Run, replies: Sequence[Reply], matcher: Matcher, asker: Asker) -> None:
    results = [result for reply in replies for result in reply.results]
    images = matcher.find_or_add(results)
    unknown = [result.name for result in results if result.name not in images]
    answers, repeats = {}, 0
    for reply in replies:
        ranked = ranking((result.name for result in reply.results), images)
        answers[reply.query.pk] = ranked, np.arange(len(ranked), 0, -1)
        repeats += reply.repeats + len(reply.results) - len(ranked)
    facts = run.provenance
    for key, count in {"results": len(results), "unknown_ids": len(unknown), "repeated_ids": repeats}.items():
        facts[key] = facts.get(key, 0) + count
    examples = dict.fromkeys([*facts.get("unknown_examples", []), *map(asker.hidden, unknown[:50])])
    facts["unknown_examples"] = list(examples)[:EXAMPLES]
    with work.transaction():
        runs.store_rankings(run, answers, {reply.query.pk: reply.milliseconds for reply in replies})
        run.save(update_fields=["provenance", "failures"])


def _finish(work: Work, run: Run) -> bool:
    """False while a query has no answer, such as one that was added meanwhile."""
    if runs.unanswered(run).exists():
        return False
    if times := list(run.rankings.values_list("milliseconds", flat=True)):
        median, slow = np.percentile(np.array(times, float), [50, 95]).round(1).tolist()
        run.provenance["latency_ms"] = {"median": median, "p95": slow}
    with work.transaction():
        lock(run.study)
        run.study.refresh_from_db()
        run.finished, run.failures, run.last_image_id = timezone.now(), {}, run.study.last_image_id
        run.save(update_fields=["finished", "failures", "last_image_id", "provenance"])
        updates.refresh_pools(run.study)
    return True
