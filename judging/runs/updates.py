"""Bringing a study's pools and labels level with a change to what they are derived from.

The change itself is one small write: a depth, a rule, a judge's switch, a finished run. What follows from it
is done in the same transaction if it is little. Otherwise it becomes a backlog, which a job works off in
short batches. People go on judging meanwhile, and no figure is shown until the backlog is gone.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Count, F, QuerySet
from django.utils import timezone

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.work import NotReady, Work, execute
from judging.judgments import bulk
from judging.judgments.models import PoolItem
from judging.runs import pools
from judging.runs.models import Pool
from judging.studies.locks import TOPICS_AT_ONCE, lock
from judging.studies.models import Backlog, Query, Study
from judging.studies.revisions import raise_revisions

RESULTS_AT_ONCE = 10_000
LABELS_AT_ONCE = 5000
RESULTS_READ_AT_ONCE = 200_000
POOL_BYTES_A_ROW = 200
RETRY_AFTER = timedelta(minutes=1)


class Updating(NotReady):
    def __init__(self, study: Study, job: Job) -> None:
        super().__init__("The study is being updated after a large change. Try again in a moment.", job)
        self.study = study


def require_settled(study: Study) -> None:
    """Call it before and after reading what a figure is made from."""
    if not Backlog.objects.filter(study=study).exists():
        return
    failed = Job.objects.filter(scope=study.scope, key=_key(study), state=JobState.FAILED)
    job = jobs.under_way(_key(study)) or failed.filter(finished__gt=timezone.now() - RETRY_AFTER).last()
    raise Updating(study, job or _queue(study))


def refresh_pools(study: Study, topic_ids: Sequence[int] | None = None) -> Job | None:
    """After a change to the runs, the queries, the depth or the images. Returns the job, if it takes one."""
    return _update(study, Backlog.Task.POOLS, topic_ids, _refresh_at_once)


def relabel(study: Study, topic_ids: Sequence[int] | None = None) -> Job | None:
    """After a change to the rules, or to whose judgments count."""
    return _update(study, Backlog.Task.LABELS, topic_ids, _relabel_at_once)


def _update(
    study: Study, task: str, topic_ids: Sequence[int] | None, at_once: Callable[[Study, list[int]], bool]
) -> Job | None:
    with transaction.atomic():
        lock(study)
        ids = sorted(study.topics.values_list("pk", flat=True) if topic_ids is None else topic_ids)
        backlog = Backlog.objects.filter(study=study, task=task)
        # A batch that was prepared before this change must not be written after it.
        backlog.update(version=F("version") + 1)
        if not ids:
            return None
        if len(ids) <= TOPICS_AT_ONCE and at_once(Study.objects.get(pk=study.pk), ids):
            return None
        row = backlog.first() or Backlog(study=study, task=task, first_topic=ids[0], last_topic=ids[-1])
        if ids[0] <= row.first_topic:
            row.first_topic, row.first_image = ids[0], 0
        row.last_topic = max(row.last_topic, ids[-1])
        row.save()
        job = jobs.under_way(_key(study)) or _queue(study)
    # A caller outside a transaction holds no lock, and may be a command, which has no workers.
    while not connection.in_atomic_block and execute(job.pk):
        pass
    return job


def _key(study: Study) -> str:
    return f"update:{study.pk}"


def _queue(study: Study) -> Job:
    params = {"study_id": study.pk}
    return jobs.enqueue(work_off, "Update pools and labels", params, scope=study.scope, key=_key(study))


def _leading(study: Study, topic_ids: list[int], results: int) -> list[int]:
    """The first topics, as many as have that number of results in all."""
    each = study.depth * pools.current_runs(study).count()
    asked = Query.objects.filter(topic__in=topic_ids, withdrawn=False).order_by()
    queries = dict(asked.values_list("topic").annotate(count=Count("*")))
    return [pk for pk in topic_ids if (results := results - each * queries.get(pk, 0)) >= 0]


def _refresh_at_once(study: Study, topic_ids: list[int]) -> bool:
    pooled = _items(topic_ids, pooled=True)
    if _leading(study, topic_ids, RESULTS_AT_ONCE) != topic_ids or _exceeds(pooled, RESULTS_AT_ONCE):
        return False
    topic_ids = raise_revisions(topic_ids)
    _decide_copies(topic_ids)
    cut = pools.cut(study, topic_ids, study.depth)
    bulk.move(pools.moves(cut))
    pools.store(cut)
    return True


def _decide_copies(topic_ids: list[int]) -> None:
    Query.objects.bulk_update(pools.outdated_copies(topic_ids), ["labelled_copies"], batch_size=500)


def _items(topic_ids: list[int], **conditions: bool) -> QuerySet[PoolItem]:
    return PoolItem.objects.filter(topic__in=topic_ids, **conditions)


def _exceeds(items: QuerySet[PoolItem], limit: int) -> bool:
    return items[limit:].exists()


def _relabel_at_once(study: Study, topic_ids: list[int]) -> bool:
    if _exceeds(items := _items(topic_ids), LABELS_AT_ONCE):
        return False
    topic_ids = raise_revisions(topic_ids)
    _relabel(study, topic_ids, list(items.values_list("topic", "pk")))
    return True


def _relabel(study: Study, topic_ids: list[int], items: list[tuple[int, int]]) -> None:
    bulk.relabel(topic_ids, items)
    if outdated := pools.outdated_copies(topic_ids):
        refresh_pools(study, list({query.topic_id for query in outdated}))


def work_off(work: Work, study_id: int) -> None:
    while True:
        # The backlog is read first: a change after this moment gives it another version.
        backlog = Backlog.objects.filter(study=study_id).order_by("task").first()
        study = Study.objects.get(pk=study_id)
        if backlog and backlog.task == Backlog.Task.POOLS:
            _refresh_some(work, study, backlog)
        elif backlog:
            _relabel_some(work, study, backlog)
        else:
            with work.transaction():
                lock(study)
                if not Backlog.objects.filter(study=study).exists():
                    return work.finish()


def _next_topics(study: Study, backlog: Backlog) -> list[int]:
    left = study.topics.filter(pk__range=(backlog.first_topic, backlog.last_topic))
    return list(left.values_list("pk", flat=True)[:TOPICS_AT_ONCE])


def _unchanged(study: Study, backlog: Backlog) -> QuerySet[Backlog]:
    lock(study)
    return Backlog.objects.filter(pk=backlog.pk, version=backlog.version)


def _advance(study: Study, backlog: Backlog, topic_id: int, image_id: int = 0) -> None:
    if topic_id > backlog.last_topic:
        backlog.delete()
    else:
        _unchanged(study, backlog).update(first_topic=topic_id, first_image=image_id)


def _refresh_some(work: Work, study: Study, backlog: Backlog) -> None:
    """All reading and comparing is done before the lock is taken."""
    waiting = _next_topics(study, backlog)
    topic_ids = _leading(study, waiting, RESULTS_READ_AT_ONCE) or waiting[:1]
    if pools.outdated_copies(topic_ids):
        with work.batch():
            lock(study)
            _decide_copies(raise_revisions(topic_ids))
    cut = pools.cut(study, topic_ids, study.depth)
    for some in work.parts(pools.moves(cut)):
        with work.batch():
            if not _unchanged(study, backlog).exists():
                return
            present = set(raise_revisions(list({move[0] for move in some})))
            bulk.move([move for move in some if move[0] in present])
    # With no topic left, one empty batch ends the backlog.
    for part in work.parts(cut, lambda pool: 1 + len(pool.images) / POOL_BYTES_A_ROW) if cut else [[]]:
        with work.batch():
            if not _unchanged(study, backlog).exists():
                return
            _store_pools(study, backlog, part)


def _store_pools(study: Study, backlog: Backlog, cut: list[Pool]) -> None:
    """No save touches a pool, so the topics are locked last, and saves wait only for the commit."""
    topic_ids = [pool.topic_id for pool in cut]
    present = set(study.topics.filter(pk__in=topic_ids).values_list("pk", flat=True))
    pools.store([pool for pool in cut if pool.topic_id in present])
    _advance(study, backlog, max(topic_ids, default=backlog.last_topic) + 1)
    raise_revisions(topic_ids)


def _relabel_some(work: Work, study: Study, backlog: Backlog) -> None:
    with work.batch():
        if not _unchanged(study, backlog).exists():
            return
        topic_ids = _next_topics(study, backlog)
        items = bulk.items_from(topic_ids, backlog.first_topic, backlog.first_image, work.batch_size + 1)
        end = max(topic_ids, default=backlog.last_topic) + 1, 0
        if len(items) > work.batch_size:
            end = items.pop()[:2]
        topic_ids = raise_revisions([pk for pk in topic_ids if pk <= end[0]])
        _relabel(study, topic_ids, [(topic_id, item_id) for topic_id, _, item_id in items])
        _advance(study, backlog, *end)
