"""The keypoint matches between a query and one image, laid out for drawing."""

import math
from dataclasses import dataclass

from retrieval.collections.models import Blob
from retrieval.engine import matching
from retrieval.engine.descriptors.sift import SIFT
from retrieval.search.inputs.query_inputs import Region, features_of

HEIGHT = 600
GAP = 24
MOST_DRAWN = 60
"""More lines would hide the pictures."""


@dataclass(frozen=True)
class Drawing:
    """The query's picture and the result side by side, both `height` high."""

    query_width: int
    result_width: int
    lines: list[list[int]]
    """x and y of each match in the query, then in the result."""
    keypoints: tuple[int, int]
    height = HEIGHT
    chance = matching.CHANCE

    @property
    def drawn(self) -> list[list[int]]:
        return self.lines[:: math.ceil(len(self.lines) / MOST_DRAWN) or 1]

    @property
    def result_left(self) -> int:
        return self.query_width + GAP

    @property
    def width(self) -> int:
        return self.result_left + self.result_width


def drawing(example: Blob, region: Region | None, result: Blob) -> Drawing:
    asked, found = features_of(example, region, SIFT), features_of(result, None, SIFT)
    left, top, right, bottom = region or (0, 0, 1, 1)
    query_width = round(HEIGHT * example.width * (right - left) / (example.height * (bottom - top)))
    result_width = round(HEIGHT * result.width / result.height)
    pairs = matching.matches(matching.unpacked(asked), matching.unpacked(found))
    lines = pairs * (query_width, HEIGHT, result_width, HEIGHT) + (0, 0, query_width + GAP, 0)
    return Drawing(query_width, result_width, lines.round().astype(int).tolist(), (len(asked), len(found)))
