"""How many, how large and how long: by mask, by box, and against the truth."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Catalogue, Flags, Picture, Region, Regions

# A path of single pixel steps is up to 8% longer than the line it follows; longer steps are not.
STRIDE = 6


@dataclass
class Amount:
    """Totals over regions. Area is in the square of the unit."""

    count: int = 0
    mask_area: float = 0.0
    box_area: float = 0.0
    mask_length: float = 0.0
    box_length: float = 0.0

    def add(self, region: Region, picture: Picture) -> None:
        """A region with no mask is its box either way. A box's length is its diagonal."""
        _, _, width, height = region.box
        area, diagonal = width * height, float(np.hypot(width, height))
        self.count += 1
        self.box_area += area * picture.scale**2
        self.box_length += diagonal * picture.scale
        if region.mask:
            pixels, _, _ = masks.cropped(masks.run_lengths(region.mask, region.box, picture))
            area, diagonal = int(pixels.sum()), length(pixels)
        self.mask_area += area * picture.scale**2
        self.mask_length += diagonal * picture.scale


def length(pixels: Flags) -> float:
    """The longest path along the centre line, out to the edge at both ends, summed over separate pieces."""
    from scipy import ndimage

    pieces, _ = ndimage.label(pixels, np.ones((3, 3)))
    windows = ndimage.find_objects(pieces) if pieces.size else []
    return sum(_piece_length(np.pad(pieces[window] == number, 1)) for number, window in enumerate(windows, 1))


def _piece_length(piece: Flags) -> float:
    from skimage.graph import MCP_Geometric
    from skimage.morphology import skeletonize

    skeleton = skeletonize(piece)
    walker = MCP_Geometric(np.where(skeleton, 1.0, -1.0))
    end = tuple(np.argwhere(skeleton)[0])
    # The farthest point from anywhere is one end of the longest path, and the farthest from there the other.
    for _ in range(2):
        costs, _ = walker.find_costs([end])
        end = np.unravel_index(np.argmax(np.where(np.isfinite(costs), costs, -1)), piece.shape)
    path = np.array(walker.traceback(end))
    steps = np.diff(np.vstack([path[::STRIDE], path[-1:]]), axis=0)
    outside = np.argwhere(~piece)
    to_edges = sum(np.hypot(*(outside - tip).T).min() - 0.5 for tip in (path[0], path[-1]))
    return float(np.hypot(*steps.T).sum() + to_edges)


def amounts(catalogue: Catalogue, regions: Regions) -> Iterator[tuple[int, dict[int, Amount]]]:
    """Image by image, the totals of each class in that image's unit."""
    for image, found in regions.by_image().items():
        totals: dict[int, Amount] = defaultdict(Amount)
        for region in found:
            totals[region.category].add(region, catalogue.images[image])
        yield image, totals
