"""Finding a query's own picture in the collection. Finding it again would flatter every method."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from cbir_common.batches import batched
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.runs import pools
from judging.studies.locks import lock
from judging.studies.models import Query, Study, Topic
from judging.studies.revisions import raise_revision


def note_exact(study: Study, queries: Sequence[Query]) -> None:
    found: defaultdict[str | None, list[int]] = defaultdict(list)
    for digests in batched(list({query.blob_id for query in queries if query.blob_id})):
        for digest, image_id in study.all_images.filter(blob__in=digests).values_list("blob", "pk"):
            found[digest].append(image_id)
    for query in queries:
        query.copies = found[query.blob_id]
        query.near_copies = None if query.blob_id else []


def queue_check(study: Study, user: User | None) -> None:
    title, params = "Look for copies of the queries", {"study_id": study.pk}
    enqueue(find_near, title, params, scope=study.scope, owner=user, key=f"copies:{study.pk}")


def find_near(work: Work, study_id: int) -> dict[str, Any]:
    from retrieval.indexes.services import ensure_indexes
    from retrieval.search.services import near_copies

    study = Study.objects.get(pk=study_id)
    queries = Query.objects.filter(topic__study=study)
    unchecked = list(queries.filter(near_copies__isnull=True).select_related("blob"))
    if unchecked and (indexing := ensure_indexes(study.collection, "classic", work.job.owner)):
        work.wait(indexing)
    for part in batched(unchecked, 50):
        for query in part:
            assert query.blob
            found = [image.pk for image in near_copies(study.collection, query.blob)]
            query.near_copies = [pk for pk in found if pk <= study.last_image_id and pk not in query.copies]
        with work.transaction():
            lock(study)
            for topic in study.topics.filter(pk__in={query.topic_id for query in part}):
                lock(topic)
                checked = [query for query in part if query.topic_id == topic.pk]
                Query.objects.bulk_update(checked, ["near_copies"])
                if any(query.near_copies for query in checked):
                    refresh(topic)
    count = sum(bool(query.copies or query.near_copies) for query in queries)
    return {"summary": f"{count} of {len(queries)} queries are in the collection"}


def follow_labels(topic: Topic) -> None:
    """Call it after the topic's labels changed. It writes only if a near copy gained or lost its label."""
    if outdated := _outdated(topic):
        refresh(topic)
        if any(query.near_copies is None for query in outdated):
            queue_check(topic.study, None)


@transaction.atomic
def refresh(topic: Topic) -> None:
    """Decides anew which near copies are left out, and cuts the topic's pool to match."""
    raise_revision(topic.pk)
    Query.objects.bulk_update(_outdated(topic), ["labelled_copies"], batch_size=500)
    pools.refresh(topic)


def _outdated(topic: Topic) -> list[Query]:
    """The queries whose `labelled_copies` are not as stored, each with the right ones.

    A near copy is only a guess, so a label overrules it, unless a researcher has confirmed the guess.
    """
    guessing = ~Q(near_copies=[]) & Q(near_copies__isnull=False)
    queries = list(topic.queries.filter(guessing | ~Q(labelled_copies=[])))
    labelled: set[int] = set()
    for images in batched(list({image for query in queries for image in query.near_copies or []})):
        items = topic.items.filter(image__in=images, label__isnull=False)
        labelled.update(items.values_list("image", flat=True))
    outdated = []
    for query in queries:
        guessed = query.near_copies or [] if query.keeps_near_copies is None else []
        if query.labelled_copies != (right := sorted(labelled.intersection(guessed))):
            query.labelled_copies = right
            outdated.append(query)
    return outdated
