"""The ids by which the outside world knows a study's queries and images."""

import re
from collections.abc import Iterable

from judging.evaluation.names import Names
from judging.studies.models import Query, Study
from retrieval.collections.models import Image


def query_ids(queries: Iterable[Query]) -> dict[int, str]:
    """TOPIC/NAME, also the query's path in an export. Give withdrawn queries too, so ids stay put."""

    def safe(text: str) -> str:
        return re.sub(r"[^\w.-]+", "_", text)[-100:].strip(".") or "_"

    ids, taken = {}, set()
    for query in sorted(queries, key=lambda query: query.pk):
        folder, name = safe(query.topic.title), safe(query.name.rpartition("/")[2])
        while f"{folder}/{name}".casefold() in taken:
            name = f"{query.pk}-{name}"
        ids[query.pk] = f"{folder}/{name}"
        taken.add(ids[query.pk].casefold())
    return ids


def image_names(study: Study) -> Names:
    return Names(study.all_images.values_list("name", "pk"))


def query_names(study: Study, *, as_topics: bool = False) -> Names:
    """Exported ids, and also TOPIC/NAME as typed, the name of a query's own image, and a topic's title."""
    every = list(Query.objects.filter(topic__study=study).select_related("topic"))
    ids = query_ids(every)
    copies = Image.objects.only("name").in_bulk([image for query in every for image in query.copies])
    exact, others = [], []
    for query in every:
        value = query.topic_id if as_topics else query.pk
        if as_topics or not query.withdrawn:
            exact.append((ids[query.pk], value))
            names = [f"{query.topic}/{query}", query.topic.title, *(copies[pk].name for pk in query.copies)]
            others += [(name, value) for name in names]
    if as_topics:
        exact += study.topics.values_list("title", "pk")
    return Names(exact, others)
