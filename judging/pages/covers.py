"""What a study's card shows of it: its first topics, with a picture for each."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.text import Truncator

from cbir_common.wording import some
from judging.judgments.models import PoolItem
from judging.runs.models import Run
from judging.studies.models import Query, Study, Topic
from retrieval.collections.models import Collection
from retrieval.collections.services import with_covers

SHOWN = 3


class Card(NamedTuple):
    study: Study
    pictures: list[str]
    topics: str


def for_cards(studies: QuerySet[Study]) -> QuerySet[Study]:
    """Counts are subqueries, because two joins would multiply each study's topics by its runs."""
    runs = Run.objects.filter(study=OuterRef("pk"), withdrawn=False).order_by().values("study")
    topics = Topic.objects.filter(study=OuterRef("pk"))
    return studies.prefetch_related(Prefetch("collection", with_covers(Collection.objects.all()))).annotate(
        run_count=_count(runs),
        topic_count=_count(topics.order_by().values("study")),
        **{f"topic_{at}": Subquery(topics.values("pk")[at : at + 1]) for at in range(SHOWN)},
    )


def _count(rows: QuerySet[Any, Any]) -> Coalesce:
    return Coalesce(Subquery(rows.annotate(count=Count("*")).values("count")), 0)


def cards(studies: Sequence[Study]) -> list[Card]:
    """For a page of `for_cards`, in one query."""
    queries = Query.objects.filter(topic=OuterRef("pk"), withdrawn=False, blob__isnull=False)
    relevant = PoolItem.objects.filter(topic=OuterRef("pk"), label=True, image__blob__isnull=False)
    first = [getattr(study, f"topic_{at}") for study in studies for at in range(SHOWN)]
    topics = defaultdict(list)
    for topic in Topic.objects.filter(pk__in=first).annotate(
        query_picture=Subquery(queries.values("blob")[:1]),
        best_image=Subquery(relevant.order_by("-grade", "image").values("image")[:1]),
    ):
        topics[topic.study_id].append(topic)
    return [_card(study, topics[study.pk]) for study in studies]


def _card(study: Any, topics: Sequence[Any]) -> Card:
    """A typed query is shown by a relevant image, and the collection fills the places that are left."""
    spare = [getattr(study.collection, f"cover_{at}") for at in range(SHOWN)]
    pictures = [
        reverse("topic-example", args=[study.pk, topic.pk, topic.query_picture, "thumb"])
        if topic.query_picture
        else _thumbnail(topic.best_image)
        for topic in topics
        if topic.query_picture or topic.best_image
    ]
    pictures += [_thumbnail(image_id) for image_id in spare if image_id]
    more = [f"{study.topic_count - SHOWN:,} more"] * (study.topic_count > SHOWN)
    titles = [Truncator(topic.title).chars(30) for topic in topics]
    return Card(study, list(dict.fromkeys(pictures))[:SHOWN], some([*titles, *more]))


def _thumbnail(image_id: int) -> str:
    return reverse("image-file", args=[image_id, "thumb"])
