"""Finding a query's own picture in the collection. Finding it again would flatter every method."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from judging.runs import pools
from judging.studies.models import Query, Study
from retrieval.batches import batched
from retrieval.jobs.work import Work


def note_exact(study: Study, queries: Sequence[Query]) -> None:
    found: defaultdict[str | None, list[int]] = defaultdict(list)
    for digests in batched(list({query.blob_id for query in queries if query.blob_id})):
        for digest, image_id in study.all_images.filter(blob__in=digests).values_list("blob", "pk"):
            found[digest].append(image_id)
    for query in queries:
        query.copies = found[query.blob_id]
        query.near_copies = None if query.blob_id else []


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
            Query.objects.bulk_update(part, ["near_copies"])
            for topic in study.topics.filter(pk__in={query.topic_id for query in part if query.near_copies}):
                pools.refresh(topic)
    count = sum(bool(query.copies or query.near_copies) for query in queries)
    return {"summary": f"{count} of {len(queries)} queries are in the collection"}
