"""Range queries: a search among the images within a radius of the query."""

import math
from dataclasses import replace

from django import forms

from retrieval.engine.metric.space import rows_within
from retrieval.engine.search import Query, Ranking, Search
from retrieval.errors import InputError
from retrieval.search.services import Opened, Refine
from retrieval.search.state import State
from retrieval.web import Request, cleaned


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


class Radius(forms.Form):
    radius = forms.FloatField(required=False)


def apply_radius(request: Request, state: State) -> None:
    """A radius that is left in the address is passed over while the page has no field for it."""
    if len(state.method.parts) == 1 and state.method.parts[0].distance:
        state.refine = within(cleaned(Radius(state.params))["radius"], state.refine)
