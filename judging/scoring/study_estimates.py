"""A study's estimates as whole arrays, and as the JSON in which they are stored."""

import base64
from dataclasses import asdict, dataclass
from io import BytesIO
from typing import Any

import numpy as np

from judging.evaluation.pooling.estimates import Estimates, Intervals
from judging.evaluation.pooling.pool import Floats, Integers
from judging.evaluation.pooling.stopping import Lead

ARRAYS = ("kinds", "limits", "doubts", "sizes", "queries")
DOUBT_STEPS = 10_000
"""A doubt has four decimals."""


@dataclass(frozen=True)
class StudyEstimates:
    """Of the topics that have labels."""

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
        mean = self.mean
        np.savez_compressed(archive := BytesIO(), **{name: getattr(self, name) for name in ARRAYS})
        return {
            "scores": [
                [mean.kind, *(part.tolist() for part in (mean.estimate, mean.low, mean.high, mean.doubt))]
            ],
            "lead": self.lead and asdict(self.lead),
            "arrays": base64.b64encode(archive.getvalue()).decode(),
        }

    @classmethod
    def unpacked(cls, values: dict[str, Any]) -> "StudyEstimates":
        mean, *topics = (Intervals(kind, *map(np.array, parts)) for kind, *parts in values["scores"])
        lead = values["lead"] and Lead(**values["lead"])
        if "arrays" not in values:
            return cls.of(Estimates(topics, list(map(np.array, values["queries"])), mean, lead))
        with np.load(BytesIO(base64.b64decode(values["arrays"]))) as arrays:
            return cls(mean, lead, *(arrays[name] for name in ARRAYS))
