"""Which of a YOLO line's numbers, after its class, are the region and its confidence.

Ultralytics writes a box or an outline, then any keypoints, then the confidence, then a tracker's id.
"""

from collections.abc import Sequence

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions.formats.reading import Reading

Row = list[float]
# So many lines are enough to tell keypoints from outlines.
SAMPLE = 500


class Columns:
    """`keypoints` is how many numbers they take up in a line, where a `data.yaml` says so."""

    def __init__(self, rows: Sequence[Row], scored: bool, keypoints: int | None, reading: Reading) -> None:
        self.scored, self.keypoints, self.kind = scored, keypoints, "plain"
        sample = rows[:: len(rows) // SAMPLE + 1]
        if all(len(row) == 4 for row in sample):
            return
        if scored and all(len(row) == 5 for row in sample):
            self.kind = reading.decide("rows", "plain", "That is how Ultralytics writes them.")
            reading.allow("rows", "confidence-second")
        elif keypoints and all(self._fits(row, keypoints) for row in sample):
            self.kind = reading.decide("rows", "keypoints", "The data set states a kpt_shape.")
        elif found := self._guess_keypoints(sample):
            self.keypoints, certain = found
            reason = "The lines look like a box with keypoints inside it, and no data.yaml gives a kpt_shape."
            self.kind = reading.decide("rows", "keypoints", reason, doubtful=not certain)
        else:
            self.keypoints = None
            self.kind = reading.decide("rows", "plain", "That is how Ultralytics writes them.")
            if scored and len({len(row) for row in sample}) == 1 and len(sample[0]) > 6:
                reading.allow("rows", "keypoints")

    def _fits(self, row: Row, keypoints: int) -> bool:
        return len(row) - 4 - keypoints in ((0, 1, 2) if self.scored else (0,))

    def _guess_keypoints(self, rows: Sequence[Row]) -> tuple[int, bool] | None:
        """How many numbers they take up, and whether an outline is out of the question."""
        length = min(map(len, rows))
        if max(map(len, rows)) > length + self.scored:
            return None
        table = np.array([row[:length] for row in rows])
        tracked = self.scored and all(_is_id(row[-1]) for row in rows) and table[:, -1].max() > 1
        for spare in (1 + tracked, 0) if self.scored else (0,):
            for step in (3, 2):
                count = length - 4 - spare
                if count < step or count % step:
                    continue
                points = table[:, 4 : 4 + count].reshape(len(table), -1, step)
                flagged = step == 3 and np.isin(points[..., 2], (0, 1, 2)).all()
                if flagged and (count > 3 or not self.scored) and (count % 2 or points[..., 2].max() == 2):
                    return count, True
                if _around(table[:, :4], points[..., :2]):
                    return count, bool(count % 2 or count > 30)
        return None

    def split(self, row: Row) -> tuple[Row, float]:
        """The box or outline, and the confidence."""
        if self.kind == "keypoints" and len(row) > 5:
            rest = row[4 + self.keypoints :] if self.keypoints else row[-2 if row[-1] > 1 else -1 :]
            row = row[:4] + (rest if self.scored else [])
        score = 1.0
        if self.scored:
            if self.kind == "confidence-second":
                row = row[1:] + row[:1]
            if len(row) % 2 == 0 and len(row) > 4 and _is_id(row[-1]):
                row = row[:-1]
            row, score = row[:-1], row[-1] if row else score
        if len(row) % 2 or len(row) < 4:
            layout = "`class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`"
            ending = "then the confidence (Ultralytics' save_conf)" if self.scored else "with no confidence"
            raise InputError(f"expected {layout}, {ending}")
        if not 0 <= score <= 1:
            raise InputError(
                f"{score:g} is no confidence from 0 to 1. If it is a tracker's id, "
                "save the confidences too (Ultralytics' save_conf)"
            )
        return row, score


def _is_id(value: float) -> bool:
    return value >= 0 and value.is_integer()


def _around(boxes: np.ndarray, points: np.ndarray) -> bool:
    """Whether the boxes hold their points, as an outline's first four numbers would only by chance.

    In an outline the third and fourth are a point beside the others, so they would be held as well.
    """
    centre, size = boxes[:, None, :2], boxes[:, None, 2:]
    placed = points.any(axis=2)
    held = (np.abs(points - centre) <= size * 0.6).all(axis=2)[placed]
    in_picture = (np.abs(centre - 0.5) + size / 2 <= 0.51).all()
    apart = (np.abs(size - centre) > size * 0.6).any()
    return bool(placed.any() and held.mean() >= 0.9 and in_picture and apart)
