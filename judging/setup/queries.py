"""A topic's queries, and the images of the collection that are copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.runs import services as runs
from judging.runs import updates
from judging.setup import copies, staged_queries, topics
from judging.studies.locks import lock
from judging.studies.models import Query, Study, Topic
from judging.studies.revisions import raise_revisions
from retrieval.collections import blobs, sources
from retrieval.collections.models import Blob
from retrieval.collections.sources import Entry
from retrieval.search.inputs import texts

MAX_QUERIES = 50_000
AT_ONCE = 200
"""Queries saved in one transaction, so that a judgment waits for no more than that."""


@dataclass
class Added:
    queries: list[Query] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def add_query_files(study: Study, entries: Sequence[Entry], user: User, topic: Topic | None) -> Added:
    """Adds pictures to `topic`, or else each to the topic named like its folder."""
    check_count(len(entries))
    added, titles, drafts = Added(), topics.Titles(study), []
    for entry in entries:
        *folders, name = entry.name.split("/")
        try:
            sources.check_name(entry.name)
            if not (topic or folders):
                raise InputError("it is not in a folder, so it has no topic")
            digest = blobs.digest_of(sources.read(entry))
            drafts.append((entry, Query(topic=topic or titles.topic(folders[-1]), name=name, blob_id=digest)))
        except InputError as error:
            added.skipped.append(f"{entry.name}: {error}")
    check_room(study, _lacking(study, [draft for _, draft in drafts]))
    readable = []
    for entry, draft in drafts:
        try:
            draft.blob = blobs.keep(sources.read(entry))
            readable.append(draft)
        except InputError as error:
            added.skipped.append(f"{entry.name}: {error}")
    added.queries = add_queries(study, readable, user)
    return added


def check_picture(content: bytes) -> None:
    from retrieval.engine import picture

    picture.inspect(BytesIO(content))


def add_text(topic: Topic, text: str, user: User) -> list[Query]:
    text = " ".join(text.split())
    return add_queries(topic.study, [Query(topic=topic, name=text, text=text)], user)


def add_sketch(topic: Topic, blob: Blob, user: User) -> list[Query]:
    name = f"sketch-{blob.digest[:6]}.png"
    return add_queries(topic.study, [Query(topic=topic, name=name, blob=blob)], user)


def add_region(whole: Query, region: Sequence[float], user: User) -> list[Query]:
    """The picture that it was cut from is left out of its results, as it is for the whole query."""
    edges = ",".join(f"{edge:g}" for edge in region)
    name = f"{whole.name[:400]}@{edges}"
    draft = Query(topic=whole.topic, name=name, blob=whole.blob, region=list(region))
    return add_queries(whole.topic.study, [draft], user)


def check_count(count: int) -> None:
    if count > MAX_QUERIES:
        raise InputError(f"A study holds at most {MAX_QUERIES:,} queries, and this would make {count:,}.")


def check_room(study: Study, new: Sequence[Query]) -> None:
    """Whatever would refuse a later batch refuses the whole, before anything is stored."""
    check_count(Query.objects.filter(topic__study=study).count() + len(new))
    topics.check_room(study, len({query.topic.title for query in new if not query.topic.pk}))
    if any(query.text for query in new) and (names := texts.unable(runs.repeatable_methods(study))):
        raise InputError(
            f"Every run answers every query, and {names} cannot search by text. "
            "Withdraw those runs, or put text queries in a study of their own."
        )


def _lacking(study: Study, drafts: Sequence[Query]) -> list[Query]:
    """Without repeats. A query that has an id is known by it, and any other by what it asks of its topic."""
    seen: set[object] = set()
    for part in batched(drafts):
        in_topics = Q(topic__in={query.topic.pk for query in part} - {None})
        with_ids = Q(outside_id__in={query.outside_id for query in part} - {""})
        stored = Query.objects.filter(in_topics | with_ids, topic__study=study)
        for outside_id, *asked, region in stored.values_list("outside_id", "topic", "blob", "text", "region"):
            seen.update([outside_id, (*asked, tuple(region or ()))])
    new = []
    for query in drafts:
        asks = query.topic.pk or query.topic.title, query.blob_id, query.text, tuple(query.region or ())
        if (query.outside_id or asks) not in seen:
            seen.update([query.outside_id, asks])
            new.append(query)
    return new


def add_queries(
    study: Study, drafts: Sequence[Query], user: User | None, amended: Sequence[Query] = ()
) -> list[Query]:
    """Saves all that the study lacks or none, with their topics if these are unsaved.

    Finished runs answer them. `amended` are stored queries with a new id or new tags.
    """
    seen = staged_queries.contents(study) if len(drafts) + len(amended) > AT_ONCE else None
    new = _lacking(study, drafts)
    check_room(study, new)
    copies.note_exact(study, new)
    if len(new) + len(amended) > AT_ONCE:
        with staged_queries.storing(study, new, amended, user, seen, AT_ONCE):
            _follow(study, new, user)
    elif new or amended:
        with transaction.atomic():
            lock(study)
            raise_revisions(list({query.topic_id for query in amended}))
            Query.objects.bulk_update(amended, ["outside_id", "tags"])
            new = _save(study, new, user)
            _follow(study, new, user)
    return new


def _follow(study: Study, added: Sequence[Query], user: User | None) -> None:
    if any(query.blob_id for query in added):
        copies.queue_check(study, user)
    if added:
        runs.complete_runs(study, user)


def _save(study: Study, drafts: Sequence[Query], user: User | None) -> list[Query]:
    unsaved = {query.topic.title: query.topic for query in drafts if not query.topic.pk}
    topics.save_topics(study, list(unsaved.values()), user)
    new = _lacking(study, drafts)  # again, since the same set may be on its way in from another tab
    check_count(Query.objects.filter(topic__study=study).count() + len(new))
    Query.objects.bulk_create(new)
    updates.refresh_pools(study, list({query.topic_id for query in new}))
    return new


def look_for_copies_again(study: Study, user: User) -> None:
    queries = list(Query.objects.filter(topic__study=study, blob__isnull=False))
    copies.note_exact(study, queries)
    Query.objects.bulk_update(queries, ["copies", "near_copies"], batch_size=500)
    if queries:
        copies.queue_check(study, user)


@transaction.atomic
def change_query(query: Query, user: User, **flags: Any) -> None:
    """Sets `withdrawn` or `keeps_near_copies`. No judgment is touched."""
    lock(query.topic.study)
    lock(query.topic)
    Query.objects.filter(pk=query.pk).update(**flags)
    updates.refresh_pools(query.topic.study, [query.topic_id])
    runs.complete_runs(query.topic.study, user)
