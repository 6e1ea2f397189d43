"""What is kept on disk for one descriptor under one distance. It lies inside the index's version."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from django.db.models import QuerySet

from cbir_common.errors import InputError
from retrieval.engine import descriptors
from retrieval.engine.descriptors.base import Extractor, Features
from retrieval.engine.methods import IMPORTED
from retrieval.engine.metric import distances
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.modifiers import BASE_BY_NAME, Modifier
from retrieval.engine.metric.space import DistanceSpace
from retrieval.engine.metric.table import PivotTable
from retrieval.engine.spaces import Dense
from retrieval.indexes import store
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.models import Index


def as_rows(features: Sequence[Features]) -> Floats:
    return np.asarray(features, np.float32)


def modifier_of(fit: Fit) -> Modifier:
    return Modifier(BASE_BY_NAME[fit.base], fit.weight)


@dataclass(frozen=True)
class Stored:
    index: Index
    distance: Distance

    @classmethod
    def of(cls, index: Index, distance: str) -> "Stored":
        return cls(index, distances.get(distance))

    @property
    def version(self) -> str:
        return f"{self.index.fit_key}/{self.distance.version}"

    @property
    def folder(self) -> Path:
        """It holds the scale for the index's present images, and their pivot table once one is needed."""
        versions = distances_folder(self.index) / self.distance.name
        return versions / store.fingerprint(self.distance.version) / str(self.index.image_count)

    @property
    def features_folder(self) -> Path:
        return self.index.folder / "features" / str(self.index.image_count)

    @cached_property
    def extractor(self) -> Extractor | None:
        """Given where it yields one real vector per picture: that is compared, as it was before PCA."""
        if self.index.descriptor.startswith(IMPORTED):
            return None
        extractor = descriptors.get(self.index.descriptor).extractor
        if self.features_folder.exists():
            return extractor
        [one] = store.feature_store(self.index.collection_id, extractor).get([self.index.last_image])
        return extractor if one.ndim == 1 and one.dtype.kind == "f" else None

    @cached_property
    def rows(self) -> Floats:
        if self.extractor:
            return store.mapped_arrays(self.features_folder)["rows"]
        _, space = store.mapped_vectors(self.index.vectors_folder)
        if not isinstance(space, Dense):
            raise InputError(
                f"A distance compares real vectors, and {self.index.descriptor} is made of words or bits."
            )
        return space.matrix

    @property
    def space(self) -> DistanceSpace:
        return DistanceSpace(self.rows, self.distance, store.mapped_arrays(self.folder)["scale"])

    @property
    def has_table(self) -> bool:
        return (self.folder / "table").exists()

    @property
    def table(self) -> PivotTable:
        return PivotTable.from_arrays(self.distance, store.mapped_arrays(self.folder / "table"))

    def fits(self, criterion: str) -> QuerySet[Fit]:
        """Those that can be searched with now."""
        fits = self.index.fits.filter(distance=self.distance.name, version=self.version, criterion=criterion)
        return fits if self.has_table else fits.none()

    def metric_index(self, fit: Fit) -> MetricIndex:
        return _metric_index(self, self.folder, modifier_of(fit))


@lru_cache(maxsize=8)
def _metric_index(stored: Stored, _versions: Path, modifier: Modifier) -> MetricIndex:
    return MetricIndex(stored.table, stored.rows, modifier)


def distances_folder(index: Index) -> Path:
    return index.folder / "distances"
