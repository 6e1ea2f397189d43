"""The re-ranking registry. Each module named here defines `RERANKER`, and is loaded when first used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

from cbir_common.errors import InputError
from retrieval.engine.descriptors.base import Extractor
from retrieval.engine.search import Query, Ranking, Search
from retrieval.engine.storage import Arrays

MODULES: dict[str, str] = {"expand": "expand", "graph": "graph", "geometry": "geometry"}


@dataclass(frozen=True)
class Preparation:
    """In two steps, so that a job can spread the first over its workers."""

    survey: Callable[[Search, range], Arrays]
    """Arrays with one row of findings for each of some rows of the corpus."""
    join: Callable[[Arrays], Arrays]
    """From the findings for all rows to what is stored."""
    reuse: Callable[[Search, Arrays], Callable[[range], Arrays] | None] = lambda search, earlier: None
    """Given what was stored before images were added: a quicker survey of the rows it covers, if any."""

    def __call__(self, search: Search) -> Arrays:
        return self.join(self.survey(search, range(len(search.corpus))))


@dataclass(frozen=True)
class Reranker:
    name: str
    summary: str
    rerank: Callable[[Search, Sequence[Query], int], list[Ranking]]
    """Stands in for `Search.rank`, which it calls at whatever depth it needs."""
    prepare: Preparation | None = None
    """Work done once for a corpus and its weights, stored, and handed back as `Search.prepared`."""
    extractor: Extractor | None = None
    """Whose features it reads, from `Query.features` and `Corpus.features`."""
    version: int = 1


def names() -> list[str]:
    return list(MODULES)


def get(name: str) -> Reranker:
    if name not in MODULES:
        raise InputError(f"There is no re-ranking “{name}”. Choose from: {', '.join(names())}.")
    return import_module(f"{__name__}.{MODULES[name]}").RERANKER


def rank(search: Search, name: str | None, queries: Sequence[Query], top: int) -> list[Ranking]:
    if name is None:
        return search.rank(queries, top)
    reranker = get(name)
    if reranker.prepare and search.prepared is None:
        search = replace(search, prepared=reranker.prepare(search))
    return reranker.rerank(search, queries, top)
