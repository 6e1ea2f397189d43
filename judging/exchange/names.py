"""The ids by which the outside world knows a study's queries and images."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from judging.studies.models import Query, Study
from retrieval.collections.models import Image
from retrieval.trec_ids import decode_id

EXTENSION = re.compile(r"\.(jpe?g|jfif|png|gif|webp|tiff?|bmp|avif|hei[cf])$", re.IGNORECASE)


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


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _tails(path: str) -> Iterator[str]:
    """a/b/c, b/c, c."""
    folders = path.split("/")
    return ("/".join(folders[start:]) for start in range(len(folders)))


class Names:
    """Finds what an id stands for: by its exact name, or else with more or fewer folders, or no extension."""

    def __init__(self, exact: Iterable[tuple[str, int]], others: Iterable[tuple[str, int]] = ()) -> None:
        self._exact = dict(exact)
        self._others = list(others)

    @cached_property
    def _spellings(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        whole, shortened = defaultdict(set), defaultdict(set)
        for name, value in [*self._exact.items(), *self._others]:
            for spelling in {loose := _loose(name), EXTENSION.sub("", loose)}:
                whole[spelling].add(value)
                for tail in _tails(spelling):
                    shortened[tail].add(value)
        return whole, shortened

    @cached_property
    def _names(self) -> dict[int, str]:
        return {value: name for name, value in self._exact.items()}

    @property
    def example(self) -> str:
        return next(iter(self._names.values()), "")

    def name_of(self, value: int) -> str:
        return self._names[value]

    def is_exact(self, text: str) -> bool:
        return text in self._exact or decode_id(text) in self._exact

    def find(self, text: str) -> set[int]:
        """One value if the id is known, none if it is not, several if it is ambiguous."""
        spellings = decode_id(text), text
        for name in spellings:
            if name in self._exact:
                return {self._exact[name]}
        whole, shortened = self._spellings
        for name in map(_loose, spellings):
            if name in shortened:
                return shortened[name]
            # Only a whole name may follow further folders: cats/1.jpg is not dogs/1.jpg.
            if found := next((whole[tail] for tail in _tails(name[-2000:]) if tail in whole), None):
                return found
        return set()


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
