"""Two runs' answers to the same queries, side by side, with their labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judging.evaluation.measures import Measure
from judging.evaluation.rankings import NOT_RELEVANT, Rankings

BASELINE, CANDIDATE = 0, 1


def reach(measure: Measure, depth: int) -> int:
    """How many of `depth` results the measure looks at."""
    if measure.options.judged_only:
        return depth
    parameter = measure.family.parameter
    cutoff = measure.value if parameter and parameter.name == "k" else None
    return int(min(depth, cutoff or depth, measure.depth or depth))


@dataclass(frozen=True)
class Pair:
    images: np.ndarray  # (2, queries, ranks) ids from 1, and 0 for what can never have a label
    labels: np.ndarray  # (2, queries, ranks) grades, or the codes of `rankings`
    grade_counts: np.ndarray  # (queries, grades) labels of each grade from 0 up, retrieved or not
    topic: np.ndarray  # (queries,) counting up from 0. The queries of a topic share their labels
    scored: np.ndarray  # (queries,) False where a topic has no label yet, and so no score
    own_left_out: np.ndarray  # (queries,)
    depth: int
    level: int = 1

    @property
    def top_grade(self) -> int:
        return self.grade_counts.shape[1] - 1

    @cached_property
    def unjudged(self) -> np.ndarray:
        return (self.labels < 0) & (self.images > 0)

    @cached_property
    def same(self) -> np.ndarray:
        """(queries, ranks): where both runs give the same result."""
        return (self.images[0] == self.images[1]) & (self.labels[0] == self.labels[1])

    @cached_property
    def _missing(self) -> tuple[np.ndarray, np.ndarray]:
        span = int(self.images.max(initial=0)) + 1
        keys = (self.topic[:, None] * span + self.images)[self.unjudged]
        distinct, numbers = np.unique(keys, return_inverse=True)
        return distinct // span, numbers

    @cached_property
    def missing_by_topic(self) -> np.ndarray:
        """(topics,) how many labels it would take to judge both runs' results."""
        return np.bincount(self._missing[0], minlength=self.topic[-1] + 1)

    @cached_property
    def missing_label(self) -> np.ndarray:
        """Like `images`: which of its topic's missing labels an unjudged result waits for, from 0."""
        topics, numbers = self._missing
        places = np.zeros(self.images.shape, np.int64)
        places[self.unjudged] = numbers - np.searchsorted(topics, topics)[numbers]
        return places

    def completed(self, results: np.ndarray) -> "Pair":
        """With these unjudged results, a mask like `images`, labelled as not relevant."""
        _, query, _ = np.nonzero(results)
        labelled = np.unique(self.missing_label[results] * len(self.topic) + query) % len(self.topic)
        counts = self.grade_counts.copy()
        np.add.at(counts[:, NOT_RELEVANT], labelled, 1)
        return replace(self, labels=np.where(results, NOT_RELEVANT, self.labels), grade_counts=counts)

    def scores(
        self, measure: Measure, labels: np.ndarray, counts: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """For one run's (queries, ranks) `labels`. `rows` says which of the pair's queries they are."""
        rankings = Rankings.graded(labels, counts[:, ::-1], self.level)
        return measure.per_query(replace(rankings, depth=self.depth, own_left_out=self.own_left_out[rows]))
