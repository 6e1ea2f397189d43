"""What labelled images say about a mix of descriptors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Evidence:
    """Relevant examples, each used as a query over one topic's labelled images.

    Examples and images are positions in one list of items, since an example may be a labelled image too.
    """

    similarities: NDArray[np.float32]
    """(descriptors, examples, labelled images)"""
    relevant: NDArray[np.bool_]
    """One per labelled image. These are the first items."""
    examples: NDArray[np.intp]
    """Each example's item. A query, which is not among the labelled images, is an item after them."""

    @property
    def items(self) -> int:
        return max(len(self.relevant), int(self.examples.max(initial=-1)) + 1)

    def among(self, items: NDArray[np.bool_]) -> "Evidence":
        """Only these items, as examples and as images."""
        examples, images = items[self.examples], items[: len(self.relevant)]
        positions = np.cumsum(items) - 1
        similarities = self.similarities[:, examples][:, :, images]
        return Evidence(similarities, self.relevant[images], positions[self.examples[examples]])

    def strength(self, counts: NDArray) -> NDArray:
        """How much there is to learn from: near the smaller of the relevant and non-relevant counts."""
        labelled = counts[:, : len(self.relevant)]
        relevant, other = labelled @ self.relevant, labelled @ ~self.relevant
        return relevant * other / np.maximum(relevant + other, 1)

    def precision(self, mixes: NDArray, counts: NDArray) -> NDArray[np.float64]:
        """Mean average precision as (samples, mixes); NaN for a sample in which no example can be scored.

        `counts` is (samples, items): how often each item occurs in a sample. Zeros and ones make a fold,
        and random counts make a bootstrap sample. One sort per mix then serves all samples.
        """
        per_item = np.ascontiguousarray(counts.T, dtype=np.float32)
        total = np.zeros((len(counts), len(mixes)))
        scored = np.zeros(len(counts))
        for example, similarities in zip(self.examples, self.similarities.swapaxes(0, 1), strict=True):
            others = np.flatnonzero(np.arange(len(self.relevant)) != example)
            wanted = per_item[others[self.relevant[others]]].sum(axis=0)
            if not wanted.any():
                continue
            # Ties follow a fixed shuffle, or a caller that lists relevant images first would flatter them.
            others = np.random.default_rng(0).permutation(others)
            order = others[np.argsort(-(mixes @ similarities[:, others]), axis=1)]
            hits = self.relevant[order]
            ranked = per_item[order]
            shape = (len(mixes), -1, len(counts))
            found, seen = ranked[hits].reshape(shape), ranked.cumsum(axis=1)[hits].reshape(shape)
            summed = (found * found.cumsum(axis=1) / np.maximum(seen, 1e-9)).sum(axis=1)
            weight = per_item[example] * (wanted > 0)
            total += (summed * weight / np.maximum(wanted, 1e-9)).T
            scored += weight
        return total / np.where(scored > 0, scored, np.nan)[:, None]
