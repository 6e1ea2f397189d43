"""Examples that a person called relevant or not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.evidence import Evidence
from retrieval.engine.search import Corpus, Query, Search
from retrieval.engine.spaces import Rows


@dataclass(frozen=True)
class Marks:
    rows: Rows
    relevant: NDArray[np.bool_]

    @classmethod
    def of(cls, corpus: Corpus, verdicts: Mapping[int, bool]) -> Self:
        """From verdicts by image id, leaving out images that the corpus does not hold."""
        rows = corpus.rows_of(sorted(verdicts))
        return cls(rows, np.array([verdicts[image] for image in corpus.ids[rows].tolist()], bool))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: NDArray) -> Self:
        return type(self)(self.rows[which], self.relevant[which])

    def sample(self, most: int) -> Self:
        """A repeatable sample. The rarer verdict keeps up to half of the places."""
        shuffled = self[np.random.default_rng(0).permutation(len(self))]
        place = np.where(shuffled.relevant, shuffled.relevant.cumsum(), (~shuffled.relevant).cumsum())
        return self if len(self) <= most else shuffled[np.argsort(place, kind="stable")[:most]]


def evidence(search: Search, queries: list[Query], marks: Marks, examples: int) -> Evidence:
    """The queries, joined by relevant marks up to this number of examples, against all the marks."""
    relevant = np.random.default_rng(0).permutation(np.flatnonzero(marks.relevant))
    joined = relevant[: max(examples - len(queries), 0)]
    asked = [*(search.corpus.query([row]) for row in marks.rows[joined]), *queries]
    similarities = np.zeros((len(search.weights), len(asked), len(marks)), np.float32)
    if similarities.size:
        for layer, key in zip(similarities, search.weights, strict=True):
            vectors = [query.vectors[key] for query in asked]
            layer[:] = search.corpus.spaces[key].mean_similarities(vectors, marks.rows)
    return Evidence(similarities, marks.relevant, np.r_[joined, len(marks) + np.arange(len(queries))])
