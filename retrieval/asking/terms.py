"""All of a search besides its queries, read from the options that the command and the API share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from retrieval.asking import filters, texts
from retrieval.collections.models import Collection
from retrieval.distances import ranges
from retrieval.engine import methods
from retrieval.engine.descriptors.tone import Bounds
from retrieval.engine.methods import Method
from retrieval.errors import InputError
from retrieval.feedback.services import Feedback, named_marks
from retrieval.search import services
from retrieval.search.asks import Ask


@dataclass(frozen=True)
class Terms:
    collection: Collection
    method: Method | None
    """None when there is no query, and the filters are to be listed."""
    top: int
    keywords: str
    bounds: Bounds
    refine: services.Refine | None

    @classmethod
    def read(cls, collection: Collection, options: Mapping[str, Any], has_query: bool) -> Self:
        default = texts.TEXT_METHOD if options["text"] else methods.DEFAULT
        method = methods.parse(options["method"] or default, options["rerank"])
        marks = named_marks(collection, options["relevant"], options["not_relevant"])
        refine = ranges.within(options["radius"], Feedback([marks], options["feedback"]) if marks else None)
        keywords, bounds = options["keywords"].strip(), filters.written_bounds(options)
        if not has_query and refine:
            raise InputError("Marks and a radius refine a search, so give a query as well.")
        if not (has_query or keywords or any(bounds)):
            raise InputError("Give a query image, a text, keywords, or a bound such as one on hue.")
        # Marks take the place of a re-ranking, which is then neither prepared nor named in the results.
        used = Method(method.parts) if marks else method
        return cls(collection, used if has_query else None, options["top"], keywords, bounds, refine)

    @property
    def needs(self) -> list[str]:
        """The methods that have to be indexed."""
        return ([str(self.method)] if self.method else []) + [filters.TONE] * any(self.bounds)

    @cached_property
    def allowed(self) -> NDArray[np.int64] | None:
        return filters.allowed_ids(self.collection, self.keywords, self.bounds)

    def search(self, asks: Sequence[Ask]) -> list[services.Results]:
        assert self.method
        return services.search_each(self.collection, self.method, asks, self.top, self.allowed, self.refine)

    def listing(self) -> services.Results:
        assert self.allowed is not None
        return filters.listing(self.collection, self.allowed, self.top)
