"""What the labels so far say about each image's grade, and what its grade would do to each run's score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, ndtr

from .batches import Batch, batches_of
from .features import PRIORS, features_of
from .pool import UNJUDGED, Flags, Floats, Integers
from .propagation import Regressions, Shared, density, fit
from .sample import Progress
from .targets import MAP, Target

MOST_LABELS = 600
NODES, MASSES = np.polynomial.hermite_e.hermegauss(5)


@dataclass(frozen=True)
class Guesses:
    """What a strategy is told about one topic."""

    chance: Floats
    """(size,) of having a gain, each made without the image's own label."""
    deviations: Floats
    """(runs, classes, size): each class's effect on each run's score, times the root of its chance."""
    scores: Floats
    """(runs,) with each unjudged image counted as its expected gain."""

    @property
    def stakes(self) -> Floats:
        """(size,) the standard deviation that each image gives a typical run's score."""
        return np.sqrt((self.deviations**2).sum(axis=1).mean(axis=0))


@dataclass(frozen=True)
class Latent:
    """Scores `mean + own @ a + shared @ b + c`, with a, b, c standard normal and b common to all topics."""

    mean: Floats
    own: Floats
    shared: Floats
    cuts: Floats

    def classes(self, count: int, seed: int) -> Integers:
        """(topics, size, count) sets of labels. The same seed gives the same, so figures do not flicker."""
        half, rng = count // 2, np.random.default_rng([1, seed])
        topics, size, features = self.own.shape
        common = np.random.default_rng(0).standard_normal((self.shared.shape[2], half), "f4")
        noise = self.shared.astype("f4") @ common + rng.standard_normal((topics, size, half), "f4")
        noise += self.own.astype("f4") @ rng.standard_normal((topics, features, half), "f4")
        # Mirrored noise halves the simulation's error.
        scores = self.mean.astype("f4")[..., None] + np.dstack([noise, -noise])
        classes = np.zeros(scores.shape, np.int16)
        for cut in self.cuts.tolist():
            classes += scores > cut
        return classes


@dataclass(frozen=True)
class Belief:
    """About one batch of topics."""

    latent: Latent
    unseen: Latent
    """What would be believed of each topic from the others' labels alone."""
    chances: Floats
    """(topics, classes, size), each made without the image's own label."""
    effects: Floats
    """(topics, runs, classes, size): the score if the image has the class, minus the expected score."""
    scores: Floats

    @property
    def deviations(self) -> Floats:
        return self.effects * np.sqrt(self.chances)[:, None]


def guess(topics: Sequence[Progress], target: Target = MAP) -> list[Guesses | None]:
    """For topics with the same runs. An empty pool gets None."""
    batches = batches_of(topics, target)
    guesses: list[Guesses | None] = [None] * len(topics)
    for batch, belief in zip(batches, believe(batches), strict=True):
        rows = zip(batch.places.tolist(), belief.chances, belief.deviations, belief.scores, strict=True)
        for at, chances, deviations, scores in rows:
            if size := topics[at].pool.size:
                guesses[at] = Guesses(1 - chances[0, :size], deviations[..., :size], scores)
    return guesses


def believe(batches: Sequence[Batch]) -> Iterator[Belief]:
    if not batches:
        return
    priors, parts = list(PRIORS.values()), []
    for batch, features in zip(batches, features_of(batches), strict=True):
        design = np.dstack([features[name] for name in PRIORS])
        group = np.repeat(np.arange(len(PRIORS)), [features[name].shape[2] for name in PRIORS])
        taught = _teaching_set(batch)
        topic, image = np.nonzero(taught)
        slots = np.arange(taught.sum(axis=1).max()) < taught.sum(axis=1, keepdims=True)
        rows, classes = np.zeros((*slots.shape, len(group))), np.full(slots.shape, UNJUDGED)
        rows[slots], classes[slots] = design[topic, image], batch.classes[topic, image]
        # Images that people chose to judge are often chosen for being relevant. This column absorbs that.
        rows[slots, 0] = ~batch.drawn[topic, image]
        parts.append((batch, design, taught, Regressions(rows, classes, group, priors)))
    shared = fit([part[-1] for part in parts], priors, len(batches[0].target.steps))
    for part in parts:
        yield _belief(*part, shared)


def _teaching_set(batch: Batch) -> Flags:
    """The judged images, or an even spread of them."""
    judged = batch.real & ~batch.unjudged
    share = MOST_LABELS / np.maximum(judged.sum(axis=1, keepdims=True), MOST_LABELS)
    return np.diff(np.ceil(judged.cumsum(axis=1) * share), prepend=0) > 0


def _belief(batch: Batch, design: Floats, taught: Flags, fitted: Regressions, shared: Shared) -> Belief:
    mean, common = (design @ fitted.coefficients[..., None])[..., 0], len(shared.common)
    latent = Latent(
        mean, design @ np.linalg.cholesky(fitted.covariance), design @ fitted.shared_root, shared.cuts
    )
    unseen = Latent(
        design @ fitted.prior + design[..., :common] @ shared.common,
        design * np.sqrt(shared.between[fitted.group]),
        design[..., :0],
        shared.cuts,
    )
    spread = np.dstack([latent.own, latent.shared])
    variance = (spread**2).sum(axis=2)
    scale = np.sqrt(1 + variance)[..., None]
    slopes = density((mean[..., None] - shared.cuts) / scale) / scale * batch.unjudged[..., None]

    slots, left_out, left_out_variance = fitted.classes != UNJUDGED, mean.copy(), variance.copy()
    left_out[taught] = (fitted.left_out_mean - fitted.rows[..., 0] * fitted.coefficients[:, :1])[slots]
    left_out_variance[taught] = fitted.left_out_variance[slots]
    reach = ndtr((left_out[..., None] - shared.cuts) / np.sqrt(1 + left_out_variance)[..., None])
    chances = np.maximum(-np.diff(reach, prepend=1, append=0), 0).mT
    push = ((mean - left_out) / np.maximum(variance, 1e-30))[..., None] * spread
    effects, scores = _effects(batch, reach, slopes, spread, push)
    effects -= (effects * chances[:, None]).sum(axis=2, keepdims=True)
    return Belief(latent, unseen, chances, effects, scores)


def _effects(
    batch: Batch, reach: Floats, slopes: Floats, spread: Floats, push: Floats
) -> tuple[Floats, Floats]:
    """Each class's effect against the lowest, made without the image's own label, and the scores.

    `reach` is (topics, size, levels), the chance of each class or a higher one. Image i's label has moved
    j's by about `slopes[j] * (spread[j] @ push[i])`.
    """
    target, open_reach = batch.target, reach * batch.unjudged[..., None]
    reach = open_reach + batch.reaches(batch.classes)
    gain = reach @ target.steps
    gains, whole_sums = batch.gains(gain, gain), batch.sums(gain[..., None])[..., 0].mean(axis=2)
    if target.ideal == "none":
        return gains[:, :, None] * target.values[:, None], whole_sums

    response = slopes.mT @ spread
    moved, guessed = response @ push.mT, np.maximum(open_reach.sum(axis=1), 1e-9)[..., None]
    # That is undone. A count cannot fall below zero, so it shrinks by a factor.
    undone = exprel(-np.maximum(moved / guessed, 0))
    whole = np.stack([batch.counts(reach[..., at, None], at).mean(axis=1) for at in range(reach.shape[2])], 1)
    counts = np.maximum(whole - reach.mT - undone * moved, 0)
    moved_sums = (gains * (slopes @ target.steps)[:, None]) @ spread @ push.mT
    sums = whole_sums[..., None] - gains * gain[:, None] - undone[:, :1] * moved_sums

    ideal, added = target.best(counts), target.best(counts + 1) - target.best(counts)
    if target.ideal == "log" or np.isfinite(target.ideal_cut):
        variance = (open_reach * (1 - open_reach)).sum(axis=1) + (response**2).sum(axis=2)
        known, most = whole - guessed, batch.unjudged.sum(axis=1)[:, None, None, None]
        uncertain = np.maximum(counts - known + batch.reaches(batch.classes).mT, 0)
        spreads = np.sqrt(np.log1p(variance[..., None] / guessed**2))[..., None]
        likely = np.minimum(uncertain[..., None] * np.exp(spreads * NODES - spreads**2 / 2), most)
        ideal, added = _ideal_line(target, np.maximum(counts - uncertain, 0)[..., None] + likely)
    ideal, least = (target.steps @ ideal)[:, None], target.steps[0]
    added = np.cumsum(added * target.steps[:, None], axis=1)[:, None]
    score = np.clip(sums / np.maximum(ideal, least), 0, 1)[:, :, None]
    effects = (gains[:, :, None] * target.values[1:, None] - score * added) / np.maximum(
        ideal[:, None] + added, least
    )
    scores = whole_sums / np.maximum(target.steps @ target.best(whole), least)
    return np.pad(effects, ((0, 0), (0, 0), (1, 0), (0, 0))), scores


def _ideal_line(target: Target, counts: Floats) -> tuple[Floats, Floats]:
    """The mean ideal sum over counts at the `NODES`, and its least-squares slope as an image is added.

    The ideal levels off, so its tangent at the mean count would make far too much of each image.
    """
    masses = MASSES / MASSES.sum()
    without, with_one = target.best(counts), target.best(counts + 1)
    centred = counts - (counts @ masses)[..., None]
    covariance = ((without + with_one) / 2 * centred + (with_one - without) / 4) @ masses
    return without @ masses, covariance / (centred**2 @ masses + 1 / 4)
