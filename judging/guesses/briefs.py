"""What a model is told about a topic, and which of the pooled images it can be shown."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import F

from cbir_common.batches import batched
from cbir_common.jobs.work import Work
from judging.guesses.reading import Ids
from judging.studies.models import Criteria, Query, Study, Topic
from retrieval.collections import fetching, pictures
from retrieval.collections.models import Image, blob_path
from retrieval.search.inputs.query_inputs import Region, Unstored


class Picture(NamedTuple):
    digest: str
    region: Region | None = None

    @property
    def file(self) -> Unstored:
        return Unstored(self.digest, blob_path(self.digest))


@dataclass(frozen=True)
class Brief:
    topic_id: int
    criteria_version: int
    title: str
    """Empty where it only repeats a query: a file's name says nothing about the picture."""
    criteria: str
    texts: tuple[str, ...]
    pictures: tuple[Picture, ...]
    """The queries', and then the examples that the criteria give."""


def briefs_of(topic_ids: Collection[int]) -> dict[int, Brief]:
    """Of those that still exist."""
    briefs = {}
    for some in batched(list(topic_ids)):
        queries = defaultdict(list)
        examples: defaultdict[int, list[Picture]] = defaultdict(list)
        for query in Query.objects.filter(topic__in=some, withdrawn=False):
            queries[query.topic_id].append(query)
        current = Criteria.objects.filter(topic__in=some, version=F("topic__criteria_version"))
        for topic_id, digest in current.order_by("examples").values_list("topic", "examples"):
            examples[topic_id] += [Picture(digest)] if digest else []
        for topic in Topic.objects.filter(pk__in=some):
            own = queries[topic.pk]
            asked = [Picture(one.blob_id, one.region and tuple(one.region)) for one in own if one.blob_id]
            briefs[topic.pk] = Brief(
                topic.pk,
                topic.criteria_version,
                "" if any(topic.title in (one.name, one.text) for one in own) else topic.title,
                topic.criteria,
                tuple(one.text for one in own if one.text),
                tuple(dict.fromkeys(asked + examples[topic.pk])),
            )
    return briefs


def union(parts: Iterable[Ids]) -> Ids:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))


def digests_of(image_ids: Ids) -> dict[int, str]:
    """Of those that have their picture."""
    parts = (pictures.present(Image.objects.filter(pk__in=some)) for some in batched(image_ids.tolist()))
    return {pk: digest for part in parts for pk, digest in part.values_list("pk", "blob")}


def never_shown(study: Study, image_ids: Ids) -> Ids:
    """Those whose picture cannot be had."""
    failed = pictures.failed(study.collection_id)
    wanted: list[int] = image_ids.tolist() if failed.exists() else []
    parts = batched(wanted)
    return union(
        np.array(failed.filter(pk__in=some).values_list("pk", flat=True), np.int64) for some in parts
    )


def await_pictures(work: Work, study: Study, image_ids: Ids) -> None:
    """The job goes on when each of these has been fetched, or has turned out not to be there."""
    awaited = pictures.awaited(study.collection_id)
    parts = [awaited.filter(pk__in=some) for some in batched(image_ids.tolist())] if awaited.exists() else []
    if parts := [part for part in parts if part.exists()]:
        for part in parts:
            fetching.want(part)
        work.wait(fetching.queue_fetch(study.collection))
