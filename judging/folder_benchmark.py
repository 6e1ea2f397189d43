"""Scoring a method on a collection by a benchmark's protocol. By default its folders are its categories."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from django.conf import settings
from threadpoolctl import threadpool_limits

from cbir_common.errors import InputError
from judging.evaluation.measures import Measure
from judging.evaluation.vectors.protocols import Images, Protocol, Rules, places_among, protocol_of
from judging.evaluation.vectors.scoring import NO_ROW, ranked, scored
from retrieval.collections.models import Collection
from retrieval.engine.methods import Method
from retrieval.search.services import open_search

RANKS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Benchmark:
    collection: Collection
    ids: np.ndarray  # of the images, ascending
    protocol: Protocol
    asking: np.ndarray  # places in the protocol's queries

    @classmethod
    def of(
        cls,
        collection: Collection,
        rules: Rules,
        split: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> "Benchmark":
        """`split` is the folder of the queries and that of the gallery. `limit` draws a seeded sample."""
        images = dict(collection.images.order_by("pk").values_list("pk", "name"))
        names = inner = list(images.values())
        if split:
            inner, rules = _split(names, split, rules)
        folders = [name.rpartition("/")[0] for name in inner]
        if not names or (rules.qrels is None and not _are_categories(folders)):
            raise InputError(
                f"The folders of “{collection.name}” cannot serve as the truth: that takes two folders or "
                "more, one with two images or more. Ingest the folder that holds the category folders."
            )
        # An image outside the folders is a class of its own.
        classes = [folder or f"/{row}" for row, folder in enumerate(folders)]
        protocol = protocol_of(Images(f"“{collection.name}”", names, classes), None, rules)
        asking = protocol.scored
        if limit and limit < len(asking):
            asking = np.sort(np.random.default_rng(0).choice(asking, limit, replace=False))
        return cls(collection, np.array(list(images)), protocol, asking)

    @property
    def classes(self) -> np.ndarray | None:
        return None if self.protocol.classes is None else self.protocol.classes[self.asking]

    def scores(self, method: Method, measures: Sequence[Measure]) -> dict[Measure, np.ndarray]:
        """Each query's, over full rankings without its own image."""
        protocol, size = self.protocol, len(self.ids)
        opened = open_search(self.collection, method)
        if not np.array_equal(opened.search.corpus.ids, self.ids):
            raise InputError(f"The indexes of {method} do not hold every image of the collection.")
        places = places_among(protocol.gallery, size)

        def block(asking: np.ndarray) -> np.ndarray:
            rows = np.full((len(asking), size), NO_ROW, np.int32)
            rankings = opened.rank([opened.stored_query([row]) for row in protocol.queries[asking]], size)
            for line, ranking in zip(rows, rankings, strict=True):
                line[: len(ranking.rows)] = places[ranking.rows]
            return scored(ranked(rows, asking, protocol.truth, len(protocol.gallery)), measures)

        step = int(np.clip(RANKS_AT_ONCE // size, 1, 64))
        blocks = (self.asking[start : start + step] for start in range(0, len(self.asking), step))
        with threadpool_limits(1), ThreadPoolExecutor(settings.CORES) as pool:
            return dict(zip(measures, np.hstack(list(pool.map(block, blocks))), strict=True))


def _are_categories(folders: list[str]) -> bool:
    named = list(filter(None, folders))
    return len(set(folders)) > 1 and len(set(named)) < len(named)


def _split(names: list[str], split: Sequence[str], rules: Rules) -> tuple[list[str], Rules]:
    """The names below the two folders, so that query/cats and gallery/cats are one category."""
    if rules.query_list is not None or rules.gallery_list is not None:
        raise InputError("Give either --split or lists of the queries and the gallery.")
    prefixes = [f"{folder.strip('/')}/" for folder in split]
    queries, gallery = ([name for name in names if name.startswith(prefix)] for prefix in prefixes)
    for prefix, held in zip(prefixes, (queries, gallery), strict=True):
        if not held:
            raise InputError(f"The collection has no image in a folder “{prefix}”.")
    inner = [name.removeprefix(next(filter(name.startswith, prefixes), "")) for name in names]
    return inner, replace(rules, query_list=queries, gallery_list=gallery)
