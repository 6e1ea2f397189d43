"""The record of a topic's random judging order, on which its estimates rest, as a data set's entry."""

from collections.abc import Mapping

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.pooling.pool import UNJUDGED
from judging.evaluation.pooling.sample import Sample
from judging.exchange.data_sets.entries import SAMPLES, SampleEntry
from judging.scoring.pool_state import PlanRecord, PoolState
from judging.scoring.topic_tables import Ids


def entry_of(title: str, state: PoolState, names: Mapping[int, str]) -> SampleEntry:
    """The pool may have changed since the plan, and then its new images come last."""
    assert state.record
    ids, progress, looks = state.image_ids, state.progress, state.progress.pool.looks
    planned = state.record.image_ids[state.record.order]
    order = ids.searchsorted(planned[np.isin(planned, ids)])
    return SampleEntry(
        topic=title,
        images=[names[image] for image in ids.tolist()],
        order=[*order.tolist(), *np.setdiff1d(np.flatnonzero(progress.labels == UNJUDGED), order).tolist()],
        sample={
            name: np.where(np.isinf(one), np.array(None), one).tolist()
            for name, one in vars(progress.sample).items()
        },
        looks=[] if looks is None else looks.tolist(),
    )


def record_of(entry: SampleEntry, image_ids: Ids, pool: Ids) -> PlanRecord:
    """`image_ids` stand for the entry's images on this site, where they may have another order."""
    try:
        if not np.array_equal(np.sort(image_ids), pool):
            raise ValueError("its images are not those that the runs pool")
        if len(set(entry.order)) < len(entry.order) or not all(0 <= at < len(pool) for at in entry.order):
            raise ValueError("its order names an image twice, or one that it lacks")
        looks = np.array(entry.looks, np.float16) if entry.looks else None
        if looks is not None and (len(looks) != len(pool) or not np.isfinite(looks).all()):
            raise ValueError("it needs one row of looks for each image")
        sample = _sample(entry, len(pool)).moved(image_ids, pool)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{SAMPLES}: the sample of “{entry.topic}” cannot be used: {error}.") from None
    order = pool.searchsorted(image_ids[entry.order])
    return PlanRecord(pool, order, sample, None if looks is None else looks[image_ids.argsort()])


def _sample(entry: SampleEntry, size: int) -> Sample:
    plans, arrays = len(entry.sample.get("starts", ())), {}
    # In a sample without plans, the axes of length 0 are those that count plans.
    for name, blank in vars(Sample.empty(size)).items():
        given = np.array(entry.sample.get(name, ()), blank.dtype)
        shape = [length or plans for length in blank.shape]
        if given.size != np.prod(shape) or (given < 0).any():
            raise ValueError(f"its {name} have the wrong length, or are negative")
        if not np.isinf(blank).any() and not np.isfinite(given).all():
            raise ValueError(f"its {name} are not all numbers")
        arrays[name] = np.where(np.isnan(given), np.inf, given).astype(blank.dtype).reshape(shape)
    return Sample(**arrays)
