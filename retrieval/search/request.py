"""The one search request. The Search page, the API and the command each build one, and show its answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cbir_common.errors import InputError
from retrieval.collections.models import Collection
from retrieval.engine import methods
from retrieval.engine.descriptors.tone import Bounds
from retrieval.engine.feedback import strategies
from retrieval.engine.feedback.relevance import Model
from retrieval.engine.methods import Method
from retrieval.search import services
from retrieval.search.inputs import filters, texts
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.refining.marks import Feedback, Verdicts, named_marks
from retrieval.search.refining.radius import within
from retrieval.search.services import DEFAULT_TOP, Hit, Results

MAX_TOP = 1000
"""For the page and the API. The command prints any number."""

Ids = NDArray[np.int64]


@dataclass(frozen=True)
class SearchRequest:
    """All of a search besides its queries, since one request may answer a folder of them."""

    collection: Collection
    method: Method = field(default_factory=lambda: methods.parse(methods.DEFAULT))
    top: int = DEFAULT_TOP
    keywords: str = ""
    bounds: Bounds = field(default_factory=Bounds)
    among: Ids | None = None
    """The only images that may be found, besides what the filters demand."""
    radius: float | None = None
    rounds: Sequence[Verdicts] = ()
    strategy: str = strategies.DEFAULT
    relevant_first: bool = True
    """Otherwise the results hold no marked image at all."""
    model: Model | None = None
    """A topic's relevance model, which steers each query."""

    @classmethod
    def from_options(cls, collection: Collection, options: Mapping[str, Any], has_query: bool) -> Self:
        """From the options that the command and the API share."""
        default = texts.TEXT_METHOD if options["text"] else methods.DEFAULT
        marks = named_marks(collection, options["relevant"], options["not_relevant"])
        request = cls(
            collection,
            methods.parse(options["method"] or default, options["rerank"]),
            options["top"],
            options["keywords"],
            filters.written_bounds(options),
            radius=options["radius"],
            rounds=[marks] if marks else [],
            strategy=options["feedback"],
        )
        if request.refine and not has_query:
            raise InputError("Marks and a radius refine a search, so give a query as well.")
        if not (has_query or request.is_filtered):
            raise InputError("Give a query image, a text, keywords, or a bound such as one on hue.")
        return request

    @property
    def is_filtered(self) -> bool:
        return bool(self.keywords.strip() or any(self.bounds))

    @property
    def used_method(self) -> Method:
        """Marks take the place of a re-ranking, which is then neither prepared nor named in the results."""
        return Method(self.method.parts) if self.rounds else self.method

    def needs(self, has_query: bool) -> list[str]:
        """The methods that have to be indexed."""
        return [str(self.used_method)] * has_query + [filters.TONE] * any(self.bounds)

    @cached_property
    def allowed(self) -> Ids | None:
        passing = filters.allowed_ids(self.collection, self.keywords, self.bounds)
        if passing is None or self.among is None:
            return self.among if passing is None else passing
        return np.intersect1d(passing, self.among)

    @cached_property
    def feedback(self) -> Feedback | None:
        """Once a query is answered, it tells what was learned."""
        if not (self.rounds or self.model):
            return None
        return Feedback(self.rounds, self.strategy, self.model, self.relevant_first)

    @property
    def refine(self) -> services.Refine | None:
        return within(self.radius, self.feedback)

    def answer(self, asks: Sequence[QueryInput]) -> list[Results]:
        self.method.check()
        return services.search_each(
            self.collection, self.used_method, asks, self.top, self.allowed, self.refine
        )

    def listing(self, order: Callable[[Ids], Ids] | None = None) -> Results:
        """What the filters find with no query: all score 1, by default in the order they were added."""
        assert self.allowed is not None
        first = (order(self.allowed) if order else self.allowed)[: self.top].tolist()
        images = self.collection.images.in_bulk(first)
        return Results(
            [Hit(images[pk], 1.0, {}) for pk in first], len(self.allowed), 0, {}, {"method": "filter"}
        )
