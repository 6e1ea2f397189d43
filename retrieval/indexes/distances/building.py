"""Preparing a distance for an index, building or extending its pivot table, and fitting modifiers."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from cbir_common.jobs.work import Work
from retrieval.engine import storage
from retrieval.engine.metric import trigen
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.space import scale_of
from retrieval.engine.metric.table import PivotTable
from retrieval.engine.metric.trial import HeldOut
from retrieval.indexes import store
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.distances.store import Stored, as_rows

IMAGES_AT_ONCE = 4096


def prepare(stored: Stored, with_table: bool) -> None:
    """Does what is not done yet. A table of fewer images is extended, and so kept, even if not asked for."""
    if stored.extractor and not stored.features_folder.exists():
        storage.write(stored.features_folder, {"rows": _feature_blocks(stored)})
        store.discard_before(stored.features_folder)
    if not stored.folder.exists():
        stored.distance.check(stored.rows, stored.index.descriptor)
        scale = scale_of(stored.distance, stored.rows[: stored.index.fitted_on])
        storage.write(stored.folder, {"scale": scale})
    earlier = [
        folder / "table" for folder in store.earlier_than(stored.folder) if (folder / "table").exists()
    ]
    if not stored.has_table and (earlier or with_table):
        if earlier:
            table = PivotTable.from_arrays(stored.distance, storage.read(earlier[-1])).extended(stored.rows)
        else:
            table = PivotTable.build(stored.distance, stored.rows)
        storage.write(stored.folder / "table", table.arrays())
    store.discard_before(stored.folder)


def _feature_blocks(stored: Stored) -> Iterator[Floats]:
    assert stored.extractor
    features = store.feature_store(stored.index.collection_id, stored.extractor)
    ids, _ = store.mapped_vectors(stored.index.vectors_folder)
    for some in np.array_split(ids, len(ids) // IMAGES_AT_ONCE + 1):
        yield as_rows(features.get(some))


def fit_modifiers(work: Work, stored: Stored, tolerances: list[float], criterion: str) -> Iterator[Fit]:
    """Fits and tries each tolerance that has no fit yet."""
    prepare(stored, with_table=True)
    table = stored.table
    held_out = HeldOut(table, stored.rows)
    for tolerance in tolerances:
        if not (fit := stored.fits(criterion).filter(tolerance=tolerance).first()):
            found = table.fit(tolerance, criterion)
            trials = held_out.trials(MetricIndex(table, stored.rows, found.modifier))
            values = _fields(found) | {"version": stored.version, "trials": list(map(asdict, trials))}
            with work.transaction():
                fit, _ = stored.index.fits.update_or_create(
                    distance=stored.distance.name, tolerance=tolerance, criterion=criterion, defaults=values
                )
        yield fit


def _fields(found: trigen.Fit) -> dict[str, object]:
    statistics = {name: value for name, value in vars(found).items() if name != "modifier"}
    return statistics | {"base": str(found.modifier.base), "weight": found.modifier.weight}
