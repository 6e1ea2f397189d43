"""The lab: one distance fitted and tried at a range of tolerances."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from numpy.typing import ArrayLike, NDArray

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue, under_way
from cbir_common.jobs.work import Work
from retrieval.collections.models import Collection
from retrieval.engine import methods
from retrieval.engine.metric import trigen
from retrieval.engine.metric.space import PivotShortlist
from retrieval.engine.metric.table import check_size
from retrieval.indexes import store
from retrieval.indexes.distances import building
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.distances.store import Stored
from retrieval.indexes.services import ensure_indexes
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.services import open_search

TOLERANCES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
MIN_RECALL = 0.95
NEARLY_AS_CHEAP = 1.25


@dataclass(frozen=True)
class Setting:
    descriptor: str
    distance: str
    criterion: str = trigen.DEFAULT_CRITERION

    @classmethod
    def named(cls, descriptor: str, distance: str, criterion: str) -> "Setting":
        method = methods.parse(f"{descriptor}@{distance}")
        part = method.parts[0]
        if not part.distance or part.tolerance is not None or str(method) != part.key:
            raise InputError("Name one descriptor and one distance, such as rgb and jeffrey.")
        return cls(part.descriptor, part.distance, criterion)

    def __str__(self) -> str:
        return f"{self.descriptor}@{self.distance}"

    def stored(self, collection: Collection) -> Stored | None:
        index = store.usable_indexes(collection.pk, [self.descriptor]).get(self.descriptor)
        return Stored.of(index, self.distance) if index else None

    def fits(self, collection: Collection) -> list[Fit]:
        stored = self.stored(collection)
        return list(stored.fits(self.criterion)) if stored else []


def ensure_fits(
    collection: Collection, setting: Setting, tolerances: Sequence[float], user: User | None = None
) -> Job | None:
    """The job that indexes the collection and fits the tolerances. None if all of that is done."""
    check_size(collection.image_count)
    wanted = sorted(set(map(trigen.checked_tolerance, tolerances)))
    indexing = ensure_indexes(collection, str(setting), user)
    if not indexing and set(wanted) <= {fit.tolerance for fit in setting.fits(collection)}:
        return None
    params = {"collection_id": collection.pk, "setting": asdict(setting), "tolerances": wanted}
    key = f"fits:{store.fingerprint(params)}"
    title = f"Try the tolerances for {setting}"
    return under_way(key) or enqueue(
        fit_all, title, params, queue="bulk", scope=collection.scope, owner=user, key=key
    )


def fit_all(
    work: Work, collection_id: int, setting: dict[str, str], tolerances: list[float]
) -> dict[str, Any]:
    collection, chosen = Collection.objects.get(pk=collection_id), Setting(**setting)
    if indexing := ensure_indexes(collection, str(chosen), work.job.owner):
        work.wait(indexing)
    stored = chosen.stored(collection)
    assert stored
    for done, _ in enumerate(building.fit_modifiers(work, stored, tolerances, chosen.criterion), 1):
        work.progress(done, len(tolerances))
    return {"summary": "tolerance " + ", ".join(f"{tolerance:g}" for tolerance in tolerances)}


def rank_by_each(
    collection: Collection,
    setting: Setting,
    fits: Sequence[Fit],
    asks: Sequence[QueryInput],
    top: int,
    depth: int,
    allowed: ArrayLike,
) -> Iterator[list[NDArray[np.int64]]]:
    """Image ids for each ask: by the scan, then by each fit as a run of this depth would use it."""
    opened = open_search(collection, str(setting), allowed)
    queries, stored = opened.queries(asks), opened.indexes.distances[str(setting)].stored
    shortlists = (PivotShortlist(stored.metric_index(fit), fit.is_faster, depth) for fit in fits)
    for shortlist in (None, *shortlists):
        rankings = replace(opened.search, shortlist=shortlist).rank(queries, top)
        yield [opened.search.corpus.ids[ranking.rows] for ranking in rankings]


def recommend(fits: Sequence[Fit]) -> Fit | None:
    """Among those of good recall, the strictest that is nearly as cheap as any."""
    good = [fit for fit in fits if fit.trial["recall"] >= MIN_RECALL]
    least = min((fit.trial["distance_share"] for fit in good), default=0)
    cheap = (fit for fit in good if fit.trial["distance_share"] <= NEARLY_AS_CHEAP * least)
    return min(cheap, key=lambda fit: fit.tolerance, default=None)
