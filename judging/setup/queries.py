"""A topic's queries, and the images of the collection that are copies of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from judging.runs import pools
from judging.runs import services as runs
from judging.setup import copies, topics
from judging.studies.locks import lock
from judging.studies.models import Query, Study, Topic
from retrieval.collections import blobs, sources
from retrieval.collections.models import Blob

MAX_QUERIES = 20_000


@dataclass
class Added:
    queries: list[Query] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def add_query_files(
    study: Study, files: Sequence[tuple[Path, str]], user: User, topic: Topic | None
) -> Added:
    """Adds images or zip files to `topic`, or else each image to the topic named like its folder."""
    added = Added()
    entries = sorted(entry for path, name in files for entry in sources.entries(path, name))
    _check_room(study, len(entries))
    read: list[tuple[str, str, Blob]] = []
    for entry in entries:
        *folders, name = entry.name.split("/")
        try:
            sources.check_name(entry.name)
            if not (topic or folders):
                raise InputError("it is not in a folder, so it has no topic")
            read.append((folders[-1] if folders else "", name, blobs.keep(sources.read(entry))))
        except InputError as error:
            added.skipped.append(f"{entry.name}: {error}")
    with transaction.atomic():
        by_title = {known.title.casefold(): known for known in study.topics.all()}
        drafts = []
        for folder, name, blob in read:
            title = " ".join(folder.split()).casefold()
            if not topic and title not in by_title:
                by_title[title] = topics.create_topic(study, folder, author=user)
            drafts.append(Query(topic=topic or by_title[title], name=name, blob=blob))
        added.queries = add_queries(study, drafts, user)
    return added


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


def _check_room(study: Study, count: int) -> None:
    if Query.objects.filter(topic__study=study).count() + count > MAX_QUERIES:
        raise InputError(f"A study holds at most {MAX_QUERIES:,} queries.")


@transaction.atomic
def add_queries(study: Study, drafts: Sequence[Query], user: User | None) -> list[Query]:
    """Saves those that their topic lacks. Finished runs then answer them too."""

    def identity(query: Query) -> tuple[object, ...]:
        return query.topic_id, query.blob_id, query.text, tuple(query.region or ())

    lock(study)
    _check_room(study, len(drafts))
    known = {identity(query): query for query in Query.objects.filter(topic__study=study)}
    new = [query for query in drafts if known.setdefault(identity(query), query) is query]
    if new:
        copies.note_exact(study, new)
        Query.objects.bulk_create(new)
        for topic in study.topics.filter(pk__in={query.topic_id for query in new}):
            pools.refresh(topic)
        copies.queue_check(study, user)
        runs.complete_runs(study, user)
    return new


def look_for_copies_again(study: Study, user: User) -> None:
    queries = list(Query.objects.filter(topic__study=study))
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
    copies.refresh(query.topic)
    runs.complete_runs(query.topic.study, user)
