"""Guesses at the labels: a probit regression for each topic, around coefficients that all topics share.

It is fitted by expectation propagation, which gives calibrated chances from a handful of labels and, for a
judged image, the guess that would have been made without its own label (Rasmussen and Williams, 3.6).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, log_ndtr, ndtr

from .looks import standardised
from .pool import UNJUDGED, Floats, Integers, Pool
from .sample import Progress

# Prior standard deviations per group of features. Those between topics are refitted to the labels.
SHARED = {"level": 1.0, "consensus": 1.0, "runs": 0.25}
BETWEEN_TOPICS = {"level": 0.6, "consensus": 0.25, "runs": 0.5, "queries": 0.5, "looks": 1.3, "chosen": 3.0}
PRIOR_LEVEL, PRIOR_SLOPE = -1.2, 0.8
PRIOR_STRENGTH = 10
SWEEPS = 10
DAMPING = 0.7
MOST_LABELS = 600


@dataclass(frozen=True)
class Guesses:
    chance: Floats
    """(size,) of being relevant, each made without the image's own label."""
    influence: Floats
    """(runs, size): MAP if the image is relevant minus MAP if it is not, also without its own label."""
    scores: Floats
    """(runs,) MAP with each unjudged image counted as its chance."""
    latent: Floats
    own_spread: Floats
    shared_spread: Floats
    """The latent score is `latent + own_spread @ a + shared_spread @ b`, a and b standard normal, with b
    common to all topics."""

    @property
    def stakes(self) -> Floats:
        """(size,) the standard deviation that each image gives a typical run's MAP."""
        return np.sqrt((self.influence**2).mean(axis=0) * self.chance * (1 - self.chance))


def _features(pool: Pool) -> dict[str, Floats]:
    by_query = Pool(pool.rankings.swapaxes(0, 1), pool.size).exposure
    weight = pool.weight[:, None]
    return {
        "level": np.ones((pool.size, 1)),
        "consensus": np.hstack([standardised(np.log(weight)), standardised(np.sqrt(weight))]),
        "runs": standardised(np.sqrt(pool.exposure.T)),
        "queries": standardised(np.sqrt(by_query.T)),
        "looks": np.zeros((pool.size, 0)) if pool.looks is None else pool.looks,
        "chosen": np.zeros((pool.size, 1)),
    }


def guess(topics: Sequence[Progress]) -> list[Guesses | None]:
    """For topics with the same runs. An empty pool gets None."""
    filled = [topic for topic in topics if topic.pool.size]
    guesses = iter(_guess(filled) if filled else [])
    return [next(guesses) if topic.pool.size else None for topic in topics]


def _guess(topics: Sequence[Progress]) -> list[Guesses]:
    described = [_features(topic.pool) for topic in topics]
    widths = [max(features[name].shape[1] for features in described) for name in BETWEEN_TOPICS]
    edges = np.cumsum([0, *widths])
    group = np.repeat(np.arange(len(widths)), widths)
    shared_variance = np.repeat(list(SHARED.values()), widths[: len(SHARED)]) ** 2
    prior = np.zeros(edges[-1])
    prior[:2] = PRIOR_LEVEL, PRIOR_SLOPE

    taught = [_teaching_set(topic.labels) for topic in topics]
    rows = np.zeros((len(topics), max(map(len, taught)), edges[-1]))
    signs = np.zeros(rows.shape[:2])
    designs = []
    for number, (topic, features, items) in enumerate(zip(topics, described, taught, strict=True)):
        design = np.zeros((topic.pool.size, edges[-1]))
        for start, block in zip(edges, features.values(), strict=False):
            design[:, start : start + block.shape[1]] = block
        designs.append(design)
        rows[number, : len(items)] = design[items]
        # Images that people chose to judge are often chosen for being relevant. This column absorbs that.
        rows[number, : len(items), -1] = ~topic.sample.drawn(topic.labels)[items]
        signs[number, : len(items)] = 2 * topic.labels[items] - 1

    fit = _propagate(rows, signs, prior, group, shared_variance)
    guesses = []
    for number, (topic, design, items) in enumerate(zip(topics, designs, taught, strict=True)):
        latent = design @ fit.mean[number]
        own, shared = design @ np.linalg.cholesky(fit.covariance[number]), design @ fit.shared_root[number]
        spread = np.hstack([own, shared])
        variance = (spread**2).sum(axis=1)
        scale = np.sqrt(1 + variance)
        slope = np.exp(-((latent / scale) ** 2) / 2) / (scale * np.sqrt(2 * np.pi))
        chance, pushed = ndtr(latent / scale), np.zeros(len(latent))
        left_out = (fit.left_out_mean[number] - rows[number, :, -1] * fit.mean[number, -1])[: len(items)]
        chance[items] = ndtr(left_out / np.sqrt(1 + fit.left_out_variance[number, : len(items)]))
        pushed[items] = (latent[items] - left_out) / variance[items]
        influence, scores = _influence(topic, chance, slope[:, None] * spread, pushed[:, None] * spread)
        guesses.append(Guesses(chance, influence, scores, latent, own, shared))
    return guesses


def _influence(topic: Progress, chance: Floats, response: Floats, push: Floats) -> tuple[Floats, Floats]:
    """Influences and scores. Image i's label has moved j's chance by about `response[j] @ push[i]`."""
    pool, unjudged = topic.pool, topic.labels == UNJUDGED
    relevance = np.where(unjudged, chance, topic.labels)
    gains = pool.gains(relevance, relevance)
    guessed = max(chance[unjudged].sum(), 1e-9)
    moved = push @ response[unjudged].sum(axis=0) / guessed
    # That is undone. A count cannot fall below zero, so it shrinks by a factor.
    undone = exprel(-np.maximum(moved, 0))
    whole_count, whole_sums = pool.count(relevance).mean(), pool.precision_sums(relevance).mean(axis=1)
    count = np.maximum(whole_count - relevance - undone * moved * guessed, 0)
    sums = (
        whole_sums[:, None] - gains * relevance - undone * (gains[:, unjudged] @ response[unjudged] @ push.T)
    )
    score = np.clip(sums / np.maximum(count, 1), 0, 1)
    return (gains - score) / (count + 1), whole_sums / max(whole_count, 1)


def _teaching_set(labels: Integers) -> Integers:
    judged = np.flatnonzero(labels != UNJUDGED)
    return judged[np.linspace(0, len(judged) - 1, min(len(judged), MOST_LABELS)).round().astype(int)]


@dataclass(frozen=True)
class _Fit:
    mean: Floats
    covariance: Floats
    """Of each topic's coefficients, given the shared ones."""
    shared_root: Floats
    left_out_mean: Floats
    left_out_variance: Floats


def _propagate(rows: Floats, signs: Floats, prior: Floats, group: Integers, shared_variance: Floats) -> _Fit:
    """`rows` is (topics, labels, features). `signs` is ±1, or 0 for padding. Shared features come first."""
    shared = len(shared_variance)
    initial = np.array(list(BETWEEN_TOPICS.values())) ** 2
    between, offset = initial, rows @ prior
    # Each label stands in the regression as a Gaussian observation with this precision and pull.
    precision, pull = np.zeros_like(signs), np.zeros_like(signs)
    for sweep in range(SWEEPS + 1):
        tightness = 1 / between[group]
        covariance = np.linalg.inv((rows.mT * precision[:, None]) @ rows + np.diag(tightness))
        alone = (covariance @ (rows.mT @ (pull - precision * offset)[..., None]))[..., 0]
        follows = covariance[:, :, :shared] * tightness[:shared]
        information = (tightness[:shared, None] * (np.eye(shared) - follows[:, :shared])).sum(axis=0)
        common_covariance = np.linalg.inv(information + np.diag(1 / shared_variance))
        common = common_covariance @ (tightness * alone).sum(axis=0)[:shared]
        coefficients = alone + follows @ common
        shared_root = follows @ np.linalg.cholesky(common_covariance)

        mean = offset + (rows @ coefficients[..., None])[..., 0]
        variance = ((rows @ covariance) * rows).sum(axis=2) + ((rows @ shared_root) ** 2).sum(axis=2)
        remaining = 1 - precision * variance
        mean, variance = (mean - variance * pull) / remaining, variance / remaining
        if sweep == SWEEPS:
            break

        scale = np.sqrt(1 + variance)
        z = signs * mean / scale
        ratio = np.abs(signs) * np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        curvature = ratio * (z + ratio) / scale**2
        shrink = 1 - curvature * variance
        precision += DAMPING * (curvature / shrink - precision)
        pull += DAMPING * ((signs * ratio / scale + curvature * mean) / shrink - pull)

        # MacKay's update: features that explain nothing, such as poor descriptors, lose their say.
        deviation = coefficients - np.pad(common, (0, len(prior) - shared))
        determined = 1 - np.diagonal(covariance, axis1=1, axis2=2) * tightness
        squares, freedom = (
            np.bincount(group, part.sum(axis=0), len(initial)) for part in (deviation**2, determined)
        )
        between = (squares + PRIOR_STRENGTH * initial) / (freedom + PRIOR_STRENGTH)
    return _Fit(prior + coefficients, covariance, shared_root, mean, variance)
