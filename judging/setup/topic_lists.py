"""Finding topics among thousands, for lists and choosers."""

import json
from collections import Counter, defaultdict

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast, Lower

from judging.judgments.models import PoolItem
from judging.studies.models import Query, Study, Topic

MOST_CHOICES = 100
"""A chooser with more than this gets a field to narrow it."""
ORDERS = {"": ["pk"], "newest": ["-pk"], "title": [Lower("title"), "pk"]}


def matching(topics: QuerySet[Topic], words: str) -> QuerySet[Topic]:
    """Those with every word in their title or in the text of a query, and the one with a query of this id."""
    if not (words := words.replace("\0", "").strip()[:200]):
        return topics
    in_title, in_text = Q(), Q()
    for word in words.split()[:10]:
        in_title &= Q(title__icontains=word)
        in_text &= Q(text__icontains=word)
    return topics.filter(in_title | with_query(in_text | Q(outside_id=words)))


def with_query(condition: Q) -> Q:
    return Q(Exists(Query.objects.filter(condition, topic=OuterRef("pk"))))


def with_item(condition: Q) -> Q:
    return Q(Exists(PoolItem.objects.filter(condition, topic=OuterRef("pk"))))


def taught(topics: QuerySet[Topic]) -> QuerySet[Topic]:
    """Those with a relevant label."""
    return topics.filter(with_item(Q(label=True)))


class Tags:
    """A study's tags. SQLite cannot look into a JSON list, so each distinct list is read as text."""

    def __init__(self, study: Study) -> None:
        self._queries = Query.objects.filter(topic__study=study).annotate(listed=Cast("tags", TextField()))
        self.counts: Counter[str] = Counter()
        self._lists = defaultdict(list)
        for listed, count in self._queries.order_by().values_list("listed").annotate(Count("pk")):
            for tag in json.loads(listed):
                self.counts[tag] += count
                self._lists[tag].append(listed)

    @property
    def commonest(self) -> list[tuple[str, int]]:
        return sorted(self.counts.most_common(MOST_CHOICES))

    def on(self, tag: str) -> Q:
        """Selects the topics that have a query with this tag."""
        return Q(pk__in=self._queries.filter(listed__in=self._lists[tag]).values("topic"))
