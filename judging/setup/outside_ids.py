"""The ids by which the outside world knows a study's queries and images."""

import re
from collections.abc import Iterable

from judging.evaluation.names import Names
from judging.studies.models import Query, Study
from retrieval.collections.models import Image


def query_ids(queries: Iterable[Query]) -> dict[int, str]:
    """The id that it came with, or else TOPIC/NAME. Give withdrawn queries too, so that ids stay put.

    It is also the query's path in an export.
    """
    return {pk: ids[-1] for pk, ids in _every_id(queries).items()}


def _every_id(queries: Iterable[Query]) -> dict[int, list[str]]:
    """Release 1.0 cut a typed query at its last slash. That id comes first, and is no other query's."""
    queries = sorted(queries, key=lambda query: query.pk)
    ids = {query.pk: [query.outside_id] for query in queries if query.outside_id}
    taken = {given.casefold() for (given,) in ids.values()}

    def free(query: Query, name: str) -> str:
        folder = _safe(query.topic.title)
        while f"{folder}/{name}".casefold() in taken:
            name = f"{query.pk}-{name}"
        taken.add(f"{folder}/{name}".casefold())
        return f"{folder}/{name}"

    for query in queries:
        if query.outside_id:
            continue
        ids[query.pk] = [free(query, _safe(query.name.rpartition("/")[2]))]
        if "/" in query.name and query.text:
            # No other id has a tilde, so this one takes nobody's place.
            ids[query.pk].append(free(query, "~".join(map(_safe, query.name.split("/")))[-100:]))
    return ids


def _safe(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)[-100:].strip(".") or "_"


def image_names(study: Study) -> Names:
    return Names(study.all_images.values_list("name", "pk"))


def query_names(study: Study, *, as_topics: bool = False) -> Names:
    """Exported ids, and also TOPIC/NAME as typed, the name of a query's own image, and a topic's title."""
    every = list(Query.objects.filter(topic__study=study).select_related("topic"))
    ids = _every_id(every)
    copies = Image.objects.only("name").in_bulk([image for query in every for image in query.copies])
    exact, others = [], []
    for query in every:
        value = query.topic_id if as_topics else query.pk
        if as_topics or not query.withdrawn:
            *earlier, present = ids[query.pk]
            exact.append((present, value))
            names = [f"{query.topic}/{query}", query.topic.title, *(copies[pk].name for pk in query.copies)]
            others += [(name, value) for name in earlier + names]
    if as_topics:
        exact += study.topics.values_list("title", "pk")
        # The query "7" must not take the labels of the query whose id is 7.
        exact += [(query.outside_id, query.topic_id) for query in every if query.outside_id]
    return Names(exact, others)
