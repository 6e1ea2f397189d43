"""One topic's rankings beside its labels, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cbir_common.memory import Remembering
from judging.evaluation.rankings import NOTHING, UNJUDGED
from judging.studies.truths import NO_TRUTH, Truth

Ids = NDArray[np.int64]
Codes = NDArray[np.int8]

OBJECT_BYTES = 1500
"""What a table takes besides its arrays."""
SPAN_PER_LOOK_UP = 256


def look_up(keys: Ids, values: np.ndarray, wanted: Ids, missing: int = UNJUDGED) -> np.ndarray:
    """The value of each wanted key. `keys` ascend."""
    before, last = (keys[0] - 1, keys[-1]) if len(keys) else (0, 0)
    if (last - before) * values.itemsize > SPAN_PER_LOOK_UP * wanted.size:
        at = keys.searchsorted(wanted)
        return np.where(keys.take(at, mode="clip") == wanted, values.take(at, mode="clip"), missing)
    # A table over the span of the keys, with a missing entry at each end for all beyond it.
    by_key = np.full(last - before + 2, missing, values.dtype)
    by_key[keys - before] = values
    return by_key.take(wanted - before, mode="clip")


def distinct(keys: Ids) -> Ids:
    """Ascending, and without 0."""
    ordered = np.sort(keys, axis=None)
    return ordered[np.diff(ordered, prepend=0) > 0]


@dataclass(frozen=True, eq=False)
class TopicTable(Remembering):
    topic_id: int
    run_ids: list[int]
    incomplete_run_ids: list[int]
    query_ids: list[int]
    own_images: list[list[int]]
    images: Ids
    """(runs, queries, depth), with 0 after the end of a short ranking and for an unknown image."""
    labelled: Ids
    """Every image with a label, pooled or not, ascending."""
    grades: Codes
    """For each of `labelled`."""
    threshold: int = 1
    top_grade: int = 1
    title: str = ""
    revision: int = 0
    truth: Truth = NO_TRUTH

    @property
    def relevant(self) -> NDArray[np.bool_]:
        return self.grades >= self.threshold

    def grades_of(self, image_ids: Ids) -> Codes:
        """Each image's grade, UNJUDGED, or NOTHING for 0."""
        return np.where(image_ids == 0, np.int8(NOTHING), look_up(self.labelled, self.grades, image_ids))

    def codes(self, image_ids: Ids) -> Codes:
        """The same with 1 for every relevant grade, and 0 for the others."""
        grades = self.grades_of(image_ids)
        return np.where(grades < 0, grades, grades >= self.threshold)

    def with_rankings(self, run_ids: list[int], images: Ids) -> "TopicTable":
        """Other runs' results, which complete ground truth labels as it would if they were pooled."""
        table = replace(self, run_ids=run_ids, incomplete_run_ids=[], images=images)
        if not self.truth.complete_to:
            return table
        labelled = np.union1d(self.labelled, table.pool[table.pool <= self.truth.complete_to])
        return replace(table, labelled=labelled, grades=np.maximum(self.grades_of(labelled), 0))

    @cached_property
    def pool(self) -> Ids:
        return distinct(self.images)

    @cached_property
    def pool_judged(self) -> int:
        return int(np.count_nonzero(self.grades_of(self.pool) >= 0))

    @property
    def relevant_count(self) -> int:
        return int(self.relevant.sum())

    @property
    def nbytes(self) -> int:
        lists = 40 * len(self.truth.ignored)
        return OBJECT_BYTES + self.images.nbytes + 17 * len(self.grades) + lists + self.remembered_bytes
