"""An ordinal probit regression for each topic, around coefficients that all topics share.

It is fitted by expectation propagation, which gives calibrated chances from a handful of labels and, for a
judged image, the guess that would have been made without its own label (Rasmussen and Williams, 3.6).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .pool import UNJUDGED, Floats, Integers

PRIOR_STRENGTH = 10
SWEEPS = 10
DAMPING = 0.7
TYPICAL_SPAN, GAP_SPREAD = 4.5, 0.5
"""Of the cut points between classes, and the prior standard deviation of a gap's logarithm."""
FAR = 1e3


class Prior(NamedTuple):
    mean: float
    shared: float
    between: float


def density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


class Regressions:
    """Those of one batch of topics. `fit` sets what is known of their coefficients."""

    coefficients: Floats
    """(topics, features)"""
    covariance: Floats
    """Of each topic's coefficients, given the shared ones."""
    shared_root: Floats
    """(topics, features, shared): how they move with the error of the shared ones."""
    left_out_mean: Floats
    left_out_variance: Floats
    """(topics, labels): each judged image's latent score, without its own label."""

    def __init__(self, rows: Floats, classes: Integers, group: Integers, priors: Sequence[Prior]) -> None:
        """`rows` is (topics, labels, features), padded with UNJUDGED. `group` gives each feature's prior."""
        self.rows, self.classes, self.group = rows, classes, group
        self.prior = np.array([prior.mean for prior in priors])[group]
        self.offset = rows @ self.prior
        # Each label stands in the regression as a Gaussian observation with this precision and pull.
        self.precision, self.pull = np.zeros((2, *classes.shape))

    def solve(self, between: Floats, shared: int) -> tuple[Floats, Floats]:
        """Each topic alone. Gives the precision and the pull that they put on the shared coefficients."""
        variance, scaled = between[self.group], self.rows * np.sqrt(self.precision)[..., None]
        labels, features = scaled.shape[1:]
        if labels < features:
            spread = scaled * variance
            inverse = np.linalg.inv(spread @ scaled.mT + np.eye(labels))
            self.covariance = np.diag(variance) - spread.mT @ (inverse @ spread)
        else:
            self.covariance = np.linalg.inv(scaled.mT @ scaled + np.diag(1 / variance))
        pulls = self.rows.mT @ (self.pull - self.precision * self.offset)[..., None]
        self._alone, tightness = (self.covariance @ pulls)[..., 0], 1 / variance[:shared]
        lost = (np.diag(variance[:shared]) - self.covariance[:, :shared, :shared]).sum(axis=0)
        return tightness[:, None] * lost * tightness, tightness * self._alone[:, :shared].sum(axis=0)

    def follow(self, between: Floats, common: Floats, common_root: Floats) -> Floats:
        """Takes the shared coefficients in. Gives each group's squared deviations and degrees of freedom."""
        variance, rows, shared = between[self.group], self.rows, len(common)
        follows = self.covariance[:, :, :shared] / variance[:shared]
        moved = self._alone + follows @ common
        self.coefficients, self.shared_root = self.prior + moved, follows @ common_root

        mean = self.offset + (rows @ moved[..., None])[..., 0]
        spread = ((rows @ self.covariance) * rows).sum(axis=2) + ((rows @ self.shared_root) ** 2).sum(axis=2)
        remaining = 1 - self.precision * spread
        self.left_out_mean = (mean - spread * self.pull) / remaining
        self.left_out_variance = spread / remaining

        moved[:, :shared] -= common
        determined = 1 - np.diagonal(self.covariance, axis1=1, axis2=2) / variance
        return np.array(
            [np.bincount(self.group, one.sum(axis=0), len(between)) for one in (moved**2, determined)]
        )

    def learn(self, cuts: Floats) -> Floats:
        """Refits the observations. Gives (labels, cuts): how each cut point moves each log likelihood."""
        mean, variance, judged = self.left_out_mean, self.left_out_variance, self.classes != UNJUDGED
        edges, scale = np.concatenate([[-FAR], cuts, [FAR]]), np.sqrt(1 + variance)
        low = (np.where(judged, edges[self.classes], -FAR) - mean) / scale
        high = (np.where(judged, edges[self.classes + 1], FAR) - mean) / scale
        side = np.where(low + high > 0, -1, 1)  # the lower tail keeps its digits
        mass = np.maximum(np.abs(ndtr(side * high) - ndtr(side * low)), 1e-300) * scale
        below, above = density(low) / mass, density(high) / mass
        slope = below - above
        curvature = np.maximum(slope**2 + (high * above - low * below) / scale, 0)
        shrink = 1 - curvature * variance
        self.precision += DAMPING * (curvature / shrink - self.precision)
        self.pull += DAMPING * ((slope + curvature * mean) / shrink - self.pull)
        under = self.classes[judged][:, None] - np.arange(len(cuts))
        return (under == 0) * above[judged][:, None] - (under == 1) * below[judged][:, None]


@dataclass(frozen=True)
class Shared:
    cuts: Floats
    """An image's class is the number of these that its latent score passes."""
    common: Floats
    """How far the shared coefficients are from their prior means."""
    between: Floats
    """Each group's variance between topics."""


def fit(batches: Sequence[Regressions], priors: Sequence[Prior], levels: int) -> Shared:
    deviations = np.array([prior.shared for prior in priors])[batches[0].group]
    shared_precision = np.diag(deviations[deviations > 0] ** -2.0)
    between = initial = np.array([prior.between for prior in priors]) ** 2
    typical_gaps = np.full(levels - 1, TYPICAL_SPAN / levels)
    gaps, placing = typical_gaps, np.tri(levels, levels - 1, -1)
    placing -= placing.mean(axis=0)
    for sweep in range(SWEEPS + 1):
        precisions, pulls = zip(*(one.solve(between, len(shared_precision)) for one in batches), strict=True)
        covariance = np.linalg.inv(sum(precisions) + shared_precision)
        common, root = covariance @ sum(pulls), np.linalg.cholesky(covariance)
        squares, freedom = np.sum([one.follow(between, common, root) for one in batches], axis=0)
        if sweep == SWEEPS:
            break
        slopes = np.vstack([one.learn(placing @ gaps) for one in batches]) @ placing * gaps
        # MacKay's update: features that explain nothing, such as poor descriptors, lose their say.
        between = (squares + PRIOR_STRENGTH * initial) / (freedom + PRIOR_STRENGTH)
        # A step of Fisher scoring on the gaps' logarithms.
        information = slopes.T @ slopes + np.eye(levels - 1) / GAP_SPREAD**2
        step = np.linalg.solve(information, slopes.sum(axis=0) - np.log(gaps / typical_gaps) / GAP_SPREAD**2)
        gaps = gaps * np.exp(np.clip(step, -0.5, 0.5))
    return Shared(placing @ gaps, common, between)
