"""The parts of a method that name a distance: what they need, how they are searched, and saying which way."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from cbir_common.jobs.work import Work
from retrieval.engine.methods import Method, Part
from retrieval.engine.metric import distances
from retrieval.engine.metric.space import PivotShortlist
from retrieval.engine.metric.table import MIN_ROWS
from retrieval.engine.metric.trigen import DEFAULT_CRITERION
from retrieval.indexes.distances import building
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.distances.store import Stored, distances_folder
from retrieval.indexes.models import Index


@dataclass(frozen=True)
class DistancePart:
    part: Part
    stored: Stored
    alone: bool

    @property
    def wants_index(self) -> bool:
        """A blend adds up scores of every image, so no part of it can prune."""
        return self.part.tolerance is not None and self.alone and self.stored.index.image_count >= MIN_ROWS

    @cached_property
    def fit(self) -> Fit | None:
        if self.part.tolerance is None or not self.wants_index:
            return None
        return self.stored.fits(DEFAULT_CRITERION).filter(tolerance=self.part.tolerance).first()

    @property
    def complete(self) -> bool:
        return self.stored.folder.exists() and bool(self.fit or not self.wants_index)

    def build(self, work: Work) -> None:
        building.prepare(self.stored, self.wants_index)
        if self.wants_index and self.part.tolerance is not None:
            list(building.fit_modifiers(work, self.stored, [self.part.tolerance], DEFAULT_CRITERION))

    def shortlist(self) -> PivotShortlist | None:
        if not self.fit:
            return None
        return PivotShortlist(self.stored.metric_index(self.fit), self.fit.is_faster)

    def provenance(self, shortlist: object) -> dict[str, Any]:
        distance = self.stored.distance
        facts = {"distance": distance.name, "version": distance.version, "tolerance": self.part.tolerance}
        if self.fit and isinstance(shortlist, PivotShortlist) and shortlist.shares:
            return facts | self.fit.facts | {"distance_share": round(fmean(shortlist.shares), 4)}
        return facts | {"scanned_because": self._why_scanned(shortlist)}

    def _why_scanned(self, shortlist: object) -> str:
        if self.part.tolerance is None:
            return "no tolerance was given"
        if not self.alone:
            return "a blend needs every image's score"
        if not self.wants_index or (isinstance(shortlist, PivotShortlist) and shortlist.scan_was_faster):
            return "a full search is faster than the short cut for this many images and results"
        return "the short cut serves only a plain query of one picture"


def distance_parts(method: Method, indexes: Mapping[str, Index]) -> dict[str, DistancePart]:
    return {
        part.key: DistancePart(
            part, Stored.of(indexes[part.descriptor], part.distance), len(method.parts) == 1
        )
        for part in method.parts
        if part.distance
    }


def provenance(parts: Mapping[str, DistancePart], shortlist: object, top: int) -> dict[str, Any]:
    facts = {key: part.provenance(shortlist) for key, part in parts.items()}
    for key, part in parts.items():
        if part.fit and "distance_share" in facts[key]:
            # Recall was measured for nearest neighbours, and says nothing of a range query.
            ranged = isinstance(shortlist, PivotShortlist) and shortlist.ranged
            recall = None if ranged else part.fit.trial_for(top)["recall"]
            return {"search": "pivots", "recall": recall, "distances": facts}
    return {"distances": facts} if facts else {}


def methods_in_use(index: Index) -> Iterator[str]:
    """What should follow the index as it grows."""
    names = {folder.name for folder in distances_folder(index).glob("*") if distances.exists(folder.name)}
    yield from (f"{index.descriptor}@{name}" for name in sorted(names))
    yield from (fit.spelling for fit in index.fits.filter(distance__in=names, criterion=DEFAULT_CRITERION))
