"""Finding a query's own picture in the collection. Finding it again would flatter every method."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from cbir_common.batches import batched
from cbir_common.jobs.models import ACTIVE
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.runs import pools, updates
from judging.studies.locks import lock, lock_topics
from judging.studies.models import Query, Study
from retrieval.engine.methods import DEFAULT, IMPORTED
from retrieval.indexes.models import Index

GUESSED = Q(near_copies__isnull=False) & ~Q(near_copies=[])


def note_exact(study: Study, queries: Sequence[Query]) -> None:
    found: defaultdict[str | None, list[int]] = defaultdict(list)
    for digests in batched(list({query.blob_id for query in queries if query.blob_id})):
        for digest, image_id in study.all_images.filter(blob__in=digests).values_list("blob", "pk"):
            found[digest].append(image_id)
    for query in queries:
        query.copies = found[query.blob_id]
        query.near_copies = None if query.blob_id else []


def queue_check(study: Study, user: User | None, may_index: bool = False) -> None:
    """Unless it `may_index`, the check uses an index that is there, or that a run needs anyway."""
    title, params = "Look for copies of the queries", {"study_id": study.pk, "may_index": may_index}
    enqueue(find_near, title, params, scope=study.scope, owner=user, key=f"copies:{study.pk}:{may_index}")


def _indexes(study: Study) -> QuerySet[Index]:
    whole = Index.objects.filter(collection=study.collection_id, last_image__gte=study.last_image_id)
    return whole.exclude(descriptor__startswith=IMPORTED)


def find_near(work: Work, study_id: int, may_index: bool = False) -> dict[str, Any]:
    from retrieval.indexes.services import ensure_indexes
    from retrieval.indexes.store import is_usable
    from retrieval.search.services import near_copies

    study = Study.objects.get(pk=study_id)
    queries = Query.objects.filter(topic__study=study)
    unchecked = list(queries.filter(near_copies__isnull=True).select_related("blob"))
    making = study.runs.filter(finished=None, job__state__in=ACTIVE).exclude(method="")
    method = DEFAULT if may_index else making.values_list("method", flat=True).first()
    if unchecked and method and (indexing := ensure_indexes(study.collection, method, work.job.owner)):
        work.wait(indexing)
    if not any(map(is_usable, _indexes(study))):
        return {}
    for part in batched(unchecked, 50):
        for query in part:
            assert query.blob
            found = [image.pk for image in near_copies(study.collection, query.blob)]
            query.near_copies = [pk for pk in found if pk <= study.last_image_id and pk not in query.copies]
        with work.transaction():
            lock(study)
            lock_topics(sorted({query.topic_id for query in part}))
            Query.objects.bulk_update(part, ["near_copies"])
            updates.refresh_pools(study, list({query.topic_id for query in part if query.near_copies}))
    count = queries.filter(~Q(copies=[]) | GUESSED).count()
    return {"summary": f"{count} of {queries.count()} queries are in the collection"}


def follow_changes(study: Study, topic_ids: Sequence[int]) -> None:
    """It writes only if a near copy gained or lost its label, or if a run has brought the first index."""
    if outdated := pools.outdated_copies(topic_ids):
        with transaction.atomic():
            updates.refresh_pools(study, list({query.topic_id for query in outdated}))
    unchecked = Query.objects.filter(topic__study=study, near_copies__isnull=True)
    if _indexes(study).exists() and unchecked.exists():
        queue_check(study, None)
