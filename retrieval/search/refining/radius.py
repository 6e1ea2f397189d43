"""Range queries: a search among the images within a radius of the query."""

import math
from dataclasses import replace

from cbir_common.errors import InputError
from retrieval.engine.metric.space import rows_within
from retrieval.engine.search import Query, Ranking, Search
from retrieval.search.services import Opened, Refine


def within(radius: float | None, refine: Refine | None) -> Refine | None:
    """The radius is one more filter, so marks and re-ranking order what passes it."""
    if radius is None:
        return refine
    if not math.isfinite(radius):
        raise InputError("A radius must be a finite number.")

    def narrowed(opened: Opened, query: Query, top: int) -> tuple[Search, Query, Ranking]:
        whole = opened.search
        near = whole.corpus.mask(whole.corpus.ids[rows_within(whole, query, radius)])
        search = replace(
            whole, allowed=near if whole.allowed is None else near & whole.allowed, shortlist=None
        )
        if refine:
            search, query, ranking = refine(replace(opened, search=search), query, top)
        else:
            [ranking] = replace(opened, search=search).rank([query], top)
        return replace(search, shortlist=whole.shortlist), query, ranking

    return narrowed
