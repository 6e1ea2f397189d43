"""What the classifier is told about each image: its ranks, its looks and what models guess."""

from collections.abc import Iterator, Sequence

import numpy as np

from .batches import Batch, stacked
from .pool import Floats, Pool
from .propagation import Prior

# A feature's prior mean, and its standard deviations for all topics together and between topics.
# Those between topics are refitted to the labels. Shared features come first.
PRIORS = {
    "chosen": Prior(0, 3.0, 3.0),
    "level": Prior(-1.2, 1.0, 0.9),
    "consensus": Prior(0.8, 1.0, 0.25),
    "top consensus": Prior(0, 1.0, 0.25),
    "runs": Prior(0, 0.25, 0.5),
    "guesses": Prior(1.2, 0.8, 0.3),
    "guesses' shape": Prior(0, 0.2, 0.1),
    "favour": Prior(0, 0.2, 0.05),
    "queries": Prior(0, 0, 0.5),
    "looks": Prior(0, 0, 1.3),
}
MOST_DEVIATIONS = 3
ENOUGH_CHECKS = 100


def features_of(batches: Sequence[Batch]) -> Iterator[dict[str, Floats]]:
    """For each batch, (topics, size, columns) under each name of `PRIORS`."""
    guessed = _guessed(batches)
    favours = _favours(batches, guessed)
    for batch, guesses, favour in zip(batches, guessed, favours, strict=True):
        pool, weight, real = batch.pool, batch.pool.weight[..., None], batch.real[..., None]
        by_query = Pool(pool.rankings.swapaxes(1, 2), pool.size).exposure
        looks = [np.zeros((0, 0)) if one.pool.looks is None else one.pool.looks for one in batch.topics]
        given = np.nan_to_num(guesses)
        typical = np.broadcast_to(_mean(batch, given), given.shape)
        yield {
            "chosen": np.zeros(real.shape),
            "level": real,
            "consensus": _standardised(batch, np.log(weight)),
            "top consensus": _standardised(batch, np.sqrt(weight)),
            "runs": _standardised(batch, np.sqrt(pool.exposure.mT)),
            "guesses": given,
            "guesses' shape": np.dstack([np.nan_to_num(guesses**2 - 1) / 2, typical, np.isnan(guesses)]),
            "favour": favour,
            "queries": _standardised(batch, np.sqrt(by_query.mT)),
            "looks": stacked(looks, 0, (pool.size, max(one.shape[1] for one in looks))),
        }


def _mean(batch: Batch, columns: Floats) -> Floats:
    real = batch.real[..., None]
    return (columns * real).sum(axis=1, keepdims=True) / np.maximum(real.sum(axis=1, keepdims=True), 1)


def _standardised(batch: Batch, columns: Floats) -> Floats:
    """Centred in each topic, and scaled together so that a row's mean squared length is 1."""
    centred = (columns - _mean(batch, columns)) * batch.real[..., None]
    return centred / np.maximum(np.sqrt(_mean(batch, (centred**2).sum(axis=2, keepdims=True))), 1e-6)


def _guessed(batches: Sequence[Batch]) -> list[Floats]:
    """(topics, size, sources), standardised over the study. Sources that say nothing are left out."""
    blocks = []
    for batch in batches:
        given = [np.zeros((0, 0)) if one.pool.guesses is None else one.pool.guesses for one in batch.topics]
        blocks.append([(one[:, None] if one.ndim == 1 else one).astype(float, copy=False) for one in given])
    sources = max(one.shape[1] for block in blocks for one in block)
    guessed = [
        stacked(block, np.nan, (batch.pool.size, sources))
        for batch, block in zip(batches, blocks, strict=True)
    ]
    if not sources:
        return guessed
    every = np.ma.masked_invalid(np.concatenate([one.reshape(-1, sources) for one in guessed]))
    centre, spread = every.mean(axis=0).filled(0), every.std(axis=0).filled(0)
    checked = _checked(batches, guessed)
    telling = (spread > 1e-9 * np.abs(centre)) & (checked > 0)
    return [
        np.clip((one - centre)[..., telling] / spread[telling], -MOST_DEVIATIONS, MOST_DEVIATIONS)
        * checked[telling]
        for one in guessed
    ]


def _checked(batches: Sequence[Batch], guessed: Sequence[Floats]) -> Floats:
    """(sources,) from 0 to 1: how far each has guessed the judged images too, and not only the others.

    Labels can correct only a source that has spoken about their images. One that was given just the
    unjudged pairs would otherwise be taken at its word.
    """
    said = np.concatenate([~np.isnan(one[batch.real]) for batch, one in zip(batches, guessed, strict=True)])
    unjudged = np.concatenate([batch.unjudged[batch.real] for batch in batches])
    if unjudged.all() or not unjudged.any():
        return np.ones(said.shape[1])
    evenness = said[~unjudged].mean(axis=0) / np.maximum(said[unjudged].mean(axis=0), 1e-9)
    return np.maximum(evenness, said[~unjudged].sum(axis=0) / ENOUGH_CHECKS).clip(max=1)


def _favours(batches: Sequence[Batch], guessed: Sequence[Floats]) -> list[Floats]:
    """For each source, how far an image belongs to the runs that the source likes best.

    With it, a few labels can tell that a source is right about images and yet partial to a run.
    """
    liking = sum(
        (batch.pool.exposure @ np.nan_to_num(guesses)).sum(axis=0)
        for batch, guesses in zip(batches, guessed, strict=True)
    )
    liking = liking - np.mean(liking, axis=0)
    return [_each_standardised(batch, batch.pool.exposure.mT @ liking**3) for batch in batches]


def _each_standardised(batch: Batch, columns: Floats) -> Floats:
    centred = (columns - _mean(batch, columns)) * batch.real[..., None]
    return centred / np.maximum(np.sqrt(_mean(batch, centred**2)), 1e-12)
