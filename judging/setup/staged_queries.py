"""Storing more queries than one short transaction can: unseen, and then all of them in one write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Count, Max

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.runs import pools, updates
from judging.setup import topics
from judging.studies import staging
from judging.studies.locks import lock
from judging.studies.models import Query, Study, Topic

WAITING_ROOM = " "
"""The title of the topic where the queries of the study's own topics wait. No other can have it."""


def contents(study: Study) -> object:
    """Changes when a topic or a query comes or goes."""
    every = study.topics.all(), Query.objects.filter(topic__study=study)
    return [rows.aggregate(Count("pk"), Max("pk")) for rows in every]


def _cut_by(study: Study) -> tuple[int, list[int]]:
    study = Study.objects.get(pk=study.pk)
    return study.depth, list(pools.current_runs(study).values_list("pk", flat=True))


@contextmanager
def storing(
    study: Study, new: Sequence[Query], amended: Sequence[Query], user: User | None, seen: object, size: int
) -> Iterator[None]:
    """The body runs in the last write. `seen` is the study's `contents` before `new` was worked out."""
    joining = [query for query in new if query.topic.pk]
    changed = {query.topic_id for query in (*joining, *amended)}
    hidden, cut_by = staging.begin(study), _cut_by(study)
    made = _stage_with_topics(study, hidden, [query for query in new if not query.topic.pk], user, size)
    waiting_room = _stage_joining(hidden, joining, size)
    for topic_ids in batched(made, size):
        cut = pools.cut(study, topic_ids, cut_by[0])
        with staging.batch(hidden):
            pools.store(cut)
    tags = Query._meta.get_field("tags")
    rows = [
        (query.topic_id, query.outside_id, tags.get_db_prep_save(query.tags, connection), query.pk)
        for query in (*joining, *amended)
    ]
    with staging.batch(hidden), connection.cursor() as cursor:
        lock(study)
        if contents(study) != seen:
            raise InputError("The study's queries changed meanwhile, so none was added. Try again.")
        cursor.executemany(
            "UPDATE judging_query SET topic_id = %s, outside_id = %s, tags = %s WHERE id = %s", rows
        )
        waiting_room.delete()
        staging.move_topics(hidden, study)
        hidden.delete()
        updates.refresh_pools(study, [*changed, *(made if _cut_by(study) != cut_by else ())])
        yield


def _stage_joining(hidden: Study, queries: Sequence[Query], size: int) -> Topic:
    with staging.batch(hidden):
        room = hidden.topics.create(title=WAITING_ROOM)
    for part in batched(queries, size):
        waiting = [copy(query) for query in part]
        for query in waiting:
            query.topic = room
        with staging.batch(hidden):
            Query.objects.bulk_create(waiting)
        for query, stored in zip(part, waiting, strict=True):
            query.pk = stored.pk
    return room


def _stage_with_topics(
    study: Study, hidden: Study, queries: Sequence[Query], user: User | None, size: int
) -> list[int]:
    """Returns the new topics' ids."""
    made: list[Topic] = []
    for part in batched(queries, size):
        drafts = list({query.topic.title: query.topic for query in part if not query.topic.pk}.values())
        for topic in drafts:
            topic.study = hidden
        with staging.batch(hidden):
            topics.save_topics(hidden, drafts, user)
            Query.objects.bulk_create(part)
        made += drafts
    for topic in made:
        topic.study = study
    return [topic.pk for topic in made]
