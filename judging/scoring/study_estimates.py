"""A study's estimates as whole arrays, and as the JSON in which they are stored."""

import base64
from dataclasses import asdict, dataclass, field
from io import BytesIO
from typing import Any

import numpy as np

from judging.evaluation.pooling.estimates import Estimates, Intervals
from judging.evaluation.pooling.pool import Flags, Floats, Integers
from judging.evaluation.pooling.stopping import Lead

ARRAYS = ("kinds", "limits", "doubts", "sizes", "queries", "covered", "differences")
DOUBT_STEPS = 10_000
"""A doubt has four decimals."""


def _listed(one: Intervals) -> list[Any]:
    return [one.kind, *(part.tolist() for part in (one.estimate, one.low, one.high, one.doubt))]


def _intervals(listed: list[Any]) -> Intervals:
    return Intervals(listed[0], *map(np.array, listed[1:]))


@dataclass(frozen=True)
class StudyEstimates:
    """Of one measure, in the topics that are covered."""

    mean: Intervals
    lead: Lead | None
    kinds: np.ndarray
    """(topics,)"""
    limits: Floats
    """(2, runs, topics)"""
    doubts: Integers
    """(topics, pairs of runs), in DOUBT_STEPS."""
    sizes: Integers
    """(topics,) queries in each."""
    queries: Floats
    """(runs, queries)"""
    covered: Flags | None = None
    """For each of the study's topics. None stands for those that have labels."""
    groups: dict[str, Intervals] = field(default_factory=dict)
    """Of each tag's topics."""
    differences: Floats | None = None
    """(2, runs, runs) the 95% interval of one run minus another."""
    is_unchecked: bool = False
    """The scores are a model's own verdict, and only `queries` tells anything."""

    @classmethod
    def unchecked(cls, queries: Floats, sizes: Integers, covered: Flags) -> "StudyEstimates":
        count, none = int(covered.sum()), np.zeros(0)
        mean, kinds = Intervals("bounds", none, none, none, none), np.full(count, "unchecked")
        return cls(
            mean, None, kinds, none, np.zeros(0, int), sizes[covered], queries, covered, is_unchecked=True
        )

    @classmethod
    def of(cls, estimates: Estimates) -> "StudyEstimates":
        topics, pairs = estimates.topics, np.triu_indices(len(estimates.mean.estimate), 1)
        doubts = [one.doubt[pairs] if one.kind == "interval" else np.zeros(len(pairs[0])) for one in topics]
        return cls(
            estimates.mean,
            estimates.lead,
            np.array([one.kind for one in topics]),
            np.transpose([(one.low, one.high) for one in topics], (1, 2, 0)),
            np.rint(np.multiply(doubts, DOUBT_STEPS)).astype(np.int32),
            np.array([scores.shape[1] for scores in estimates.queries]),
            np.hstack(estimates.queries),
        )

    def of_topic(self, at: int) -> Intervals:
        start, doubt = self.sizes[:at].sum(), np.zeros((len(self.queries),) * 2)
        doubt[np.triu_indices(len(doubt), 1)] = self.doubts[at] / DOUBT_STEPS
        estimate, (low, high) = self.queries[:, start : start + self.sizes[at]], self.limits[:, :, at]
        return Intervals(self.kinds[at].item(), estimate.mean(axis=1), low, high, doubt + doubt.T)

    def packed(self) -> dict[str, Any]:
        """Snapshots hold this too, so `unpacked` must always be able to read it."""
        arrays = {name: array for name in ARRAYS if (array := getattr(self, name)) is not None}
        np.savez_compressed(archive := BytesIO(), **arrays)
        return {
            "scores": [_listed(self.mean)],
            "groups": {key: _listed(one) for key, one in self.groups.items()},
            "unchecked": self.is_unchecked,
            "lead": self.lead and asdict(self.lead),
            "arrays": base64.b64encode(archive.getvalue()).decode(),
        }

    @classmethod
    def unpacked(cls, values: dict[str, Any]) -> "StudyEstimates":
        mean, *topics = map(_intervals, values["scores"])
        lead = values["lead"] and Lead(**values["lead"])
        if "arrays" not in values:
            return cls.of(Estimates(topics, list(map(np.array, values["queries"])), mean, lead))
        with np.load(BytesIO(base64.b64decode(values["arrays"]))) as arrays:
            groups = {key: _intervals(one) for key, one in values.get("groups", {}).items()}
            return cls(mean, lead, **arrays, groups=groups, is_unchecked=values.get("unchecked", False))
