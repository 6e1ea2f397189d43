"""How far two people's outlines of the same images agree."""

from typing import NamedTuple

import numpy as np

from judging.evaluation.regions import library
from judging.evaluation.regions.data import Catalogue, Regions
from judging.evaluation.regions.protocol import Protocol
from judging.evaluation.regions.scores import ratio


class Agreement(NamedTuple):
    """Counts that add up over images. Regions of one class are paired one to one, for the most overlap."""

    regions: int = 0
    pairs: int = 0
    close_pairs: int = 0
    iou_sum: float = 0.0

    @property
    def mean_iou(self) -> float | None:
        """Over the objects that both outlined."""
        return ratio(self.iou_sum, self.pairs)

    @property
    def share(self) -> float:
        """The share of all regions whose partner reaches the threshold. Two empty images agree."""
        return 2 * self.close_pairs / self.regions if self.regions else 1.0

    def plus(self, other: "Agreement") -> "Agreement":
        return Agreement._make(np.add(self, other, dtype=object))


def by_image(
    catalogue: Catalogue, first: Regions, second: Regions, protocol: Protocol
) -> dict[int, Agreement]:
    """For each image on which either has a region."""
    from scipy.optimize import linear_sum_assignment

    images, counts = np.unique(np.concatenate([first.image, second.image]), return_counts=True)
    found = {image: Agreement(count) for image, count in zip(images.tolist(), counts.tolist(), strict=True)}
    ours, theirs, groups = (
        protocol.shapes(first, catalogue),
        protocol.shapes(second, catalogue),
        second.groups(),
    )
    for key, rows in first.groups().items():
        if (others := groups.get(key)) is not None:
            overlaps = library.iou(ours[rows], theirs[others], np.zeros(len(others), bool))
            paired = overlaps[linear_sum_assignment(overlaps, maximize=True)]
            close = int(np.sum(paired >= protocol.threshold))
            found[key[0]] = found[key[0]].plus(
                Agreement(0, int(np.sum(paired > 0)), close, float(paired.sum()))
            )
    return found
