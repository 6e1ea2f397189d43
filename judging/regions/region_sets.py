"""A study's truth and runs as arrays, kept in memory until the study changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from cbir_common.memory import Remembering
from cbir_common.wording import counted
from judging.evaluation.regions import scores
from judging.evaluation.regions.data import Regions
from judging.evaluation.regions.matching import Comparison
from judging.evaluation.regions.protocol import THRESHOLDS, Protocol
from judging.regions import shapes, truth
from judging.regions.layout import Layout, layout_of
from judging.regions.models import Detections
from judging.regions.revisions import stamp_of
from judging.regions.truth import Outline
from judging.runs.models import Run
from judging.studies.models import Study
from retrieval.collections.models import Image

SWEEP = [0.1, 0.2, 0.3, 0.4, *THRESHOLDS]


@dataclass(frozen=True)
class RegionSet(Remembering):
    """Only images with a finished outline are on it: elsewhere a detection is neither right nor wrong."""

    study: Study
    stamp: str
    usernames: tuple[str, ...]

    @cached_property
    def outlines(self) -> list[Outline]:
        return truth.outlines_of(self.study)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.study, Image.objects.filter(pk__in=self.study.sheets.values("image")))

    @cached_property
    def authors(self) -> list[str]:
        return sorted({outline.author for outline in self.outlines})

    def counting(self, author: str = "") -> dict[int, Outline]:
        return self.remember(("counting", author), lambda: truth.counting(self.outlines, author))

    def caveat(self, author: str = "") -> str:
        """What a figure rests on, for wherever it is read without its page."""
        outlined, images = len(self.counting(author)), self.study.images.count()
        parts = [
            f"Truth of {author}." if author else "",
            f"Provisional: {outlined:,} of {images:,} pictures have truth." if outlined < images else "",
            f"{counted(int(self.truth(author).ignored.sum()), 'object')} ignored.",
        ]
        return " ".join(filter(None, parts))

    def regions(self, outlines: Mapping[int, Outline]) -> Regions:
        return self.layout.place(shapes.to_regions((key, each.shapes) for key, each in outlines.items()))

    def truth(self, author: str = "") -> Regions:
        return self.remember(("truth", author), lambda: self.regions(self.counting(author)))

    def against(
        self, outlines: Mapping[int, Outline], known: Regions, run: Run, protocol: Protocol
    ) -> Comparison:
        found = stored_detections(run.pk, run.finished)
        found = self.layout.place(found[np.isin(found.image, list(outlines))])
        return Comparison(self.layout.catalogue, known, found, protocol)

    def comparison(self, run: Run, protocol: Protocol, author: str = "") -> Comparison:
        return _comparison(self, run, protocol, author)

    def scores(self, run: Run, protocol: Protocol, author: str = "") -> scores.DetectionScores:
        key = ("scores", run.pk, protocol, author)
        return self.remember(key, lambda: scores.score(self.comparison(run, protocol, author), SWEEP))


@lru_cache(maxsize=2)
def _comparison(region_set: RegionSet, run: Run, protocol: Protocol, author: str) -> Comparison:
    return region_set.against(region_set.counting(author), region_set.truth(author), run, protocol)


@lru_cache(maxsize=4)
def stored_detections(run_id: int, finished: datetime | None) -> Regions:
    """`finished` only tells the cache apart from another database's run of the same id."""
    rows = Detections.objects.filter(run=run_id).order_by("image").values_list("image", "shapes")
    return shapes.to_regions(rows.iterator())


_boards = lru_cache(maxsize=4)(RegionSet)


def region_set_of(study: Study) -> RegionSet:
    """The authors' names are part of the key, because removing an account changes no study."""
    people = User.objects.filter(Exists(study.sheets.filter(assessor=OuterRef("pk")))).order_by("pk")
    return _boards(study, stamp_of(study), tuple(people.values_list("username", flat=True)))


def compare_image(study: Study, image: Image, run: Run | None, protocol: Protocol, author: str) -> Comparison:
    """One image alone, without loading the study."""
    layout = layout_of(study, Image.objects.filter(pk=image.pk))
    known = [
        (image.pk, each.shapes) for each in truth.counting(truth.outlines_of(study, image), author).values()
    ]
    found = Detections.objects.filter(run=run, image=image).values_list("image", "shapes")
    sides = (layout.place(shapes.to_regions(rows)) for rows in (known, found))
    return Comparison(layout.catalogue, next(sides), next(sides), protocol)
