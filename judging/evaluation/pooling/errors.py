"""How far off the classifier's answer is, from its errors on the drawn images."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from .batches import Batch
from .classifier import Belief, Latent, believe
from .pool import UNJUDGED, Flags, Floats, Integers

SIMULATIONS, FEWEST_SIMULATIONS = 200, 32
MOST_SIMULATED = 20_000_000
"""Labels in all sets together."""
# The estimate goes this far from the classifier's answer to the corrected one, which is noisier.
TRUST_IN_CORRECTION = 0.5
# However wrong the classifier is, an interval's centre is within this many standard errors of that.
MOST_WITHHELD = 0.5
# The correction is linear and most measures are not. This share of a topic's doubt never averages out.
LASTING = 0.05
# A classifier can be too sure of the images that are seldom drawn. This share of labels may be any grade.
FLUKES = 0.02
SIMULATED = 2
"""The kind of covariance that is the classifier's own doubt."""


@dataclass(frozen=True)
class Sampled:
    """The part of a score that the draws speak for. There may be a first axis of topics."""

    answer: Floats
    """(runs,) the classifier's."""
    correction: Floats
    covariances: Floats
    """(kinds, runs, runs). A small sample may miss the rare large errors, so the largest kind counts."""

    def of_runs(self) -> tuple[Floats, Floats]:
        """Each run's corrected value and its standard error."""
        return _corrected(self.answer, self.correction, self._variances().max(axis=-2))

    def of_pairs(self) -> tuple[Floats, Floats]:
        """(runs, runs): the same for each run minus each other."""
        own = self._variances()
        variance = (own[..., None] + own[..., None, :] - 2 * self.covariances).max(axis=-3)
        return _corrected(differences(self.answer), differences(self.correction), variance)

    def trust(self) -> float:
        """How much of the correction common to all runs is worth taking, given its noise."""
        variances = self.covariances.mean(axis=(1, 2))
        return min(TRUST_IN_CORRECTION, variances[SIMULATED] / max(variances.max(), 1e-30))

    def _variances(self) -> Floats:
        return np.diagonal(self.covariances, axis1=-2, axis2=-1)


def differences(values: Floats, others: Floats | None = None) -> Floats:
    return values[..., None] - (values if others is None else others)[..., None, :]


def _corrected(answer: Floats, correction: Floats, variance: Floats) -> tuple[Floats, Floats]:
    error = np.sqrt(np.maximum(variance, 0))
    withheld = np.clip((1 - TRUST_IN_CORRECTION) * correction, -MOST_WITHHELD * error, MOST_WITHHELD * error)
    return answer + correction - withheld, error


def _covariance(simulated: Floats) -> Floats:
    centred = simulated - simulated.mean(axis=-1, keepdims=True, dtype=float)
    return centred @ centred.mT / simulated.shape[-1]


@dataclass(frozen=True)
class Evidence:
    """By topic. All is 0 for one without an interval, but for what a fully judged one lends."""

    simulated: Floats
    """(topics, runs, simulations) scores under labels drawn from the classifier."""
    correction: Floats
    covariances: Floats
    """(topics, 4, runs, runs): from the errors seen, those to be expected, the simulations, and flukes."""
    surprise: Floats
    """(topics, runs): the corrected answer minus what other topics' labels alone would have said."""
    undecided: Floats
    """(topics, 2, runs): how far down and up the images that nobody could judge could move the score."""

    @classmethod
    def none(cls, topics: int, runs: int, simulations: int = 1) -> "Evidence":
        shapes = (runs, simulations), (runs,), (4, runs, runs), (runs,), (2, runs)
        return cls(*(np.zeros((topics, *shape)) for shape in shapes))

    def by_topic(self, places: slice) -> Sampled:
        return Sampled(
            self.simulated[places].mean(axis=-1), self.correction[places], self.covariances[places]
        )

    def together(self, shares: Floats, lending: Floats, borrows: Flags) -> Sampled:
        """For a weighted mean of topics. `lending` is the weights of the topics that speak for the others.

        They are taken as a random sample of the topics, as in two-stage sampling.
        """
        borrowed, lending = shares @ borrows, lending / max(lending.sum(), 1e-30)
        lent, used = borrowed * lending, np.flatnonzero(shares + borrowed * lending)
        between = borrowed**2 + shares**2 @ borrows / max(lending @ lending, 1e-30)
        surprises, covariances = self.surprise * lending[:, None], self.covariances[used]
        simulated = np.tensordot(shares[used], self.simulated[used], 1)
        whole = shares + lent
        weights = np.array([shares * whole, whole**2, LASTING**2 * shares, whole**2])[:, used]
        seen, expected, lasting, flukes = np.einsum("kt,tkab->kab", weights, covariances)
        seen += between * surprises.T @ surprises
        return Sampled(
            simulated.mean(axis=-1),
            shares @ self.correction + lent @ self.surprise,
            np.array([seen, expected, _covariance(simulated), lasting, flukes]),
        )


def weigh(
    batches: Sequence[Batch], draws: Flags, borrows: Flags, lends: Flags, queries: list[Floats]
) -> Evidence:
    """Also puts the classifier's answers for each unfinished topic into `queries`."""
    images = sum(batch.real.size for batch in batches)
    count = int(np.clip(MOST_SIMULATED // images, FEWEST_SIMULATIONS, SIMULATIONS))
    whole = Evidence.none(len(draws), len(queries[0]), count // 2 * 2)
    for batch, belief in zip(batches, believe(batches), strict=True):
        places = batch.places
        simulated = _simulated(batch, belief.latent, batch.unjudged, count)
        answers = simulated.mean(axis=-1, dtype=float)
        for at in np.flatnonzero(batch.unjudged.any(axis=1)).tolist():
            queries[places[at]] = answers[at]
        part = _evidence(batch, belief, simulated.mean(axis=2), draws[places], borrows[places])
        if borrows.any() and lends[places].any():
            unseen = _simulated(batch, belief.unseen, batch.unjudged | batch.drawn, count).mean(axis=(2, 3))
            part.surprise[:] = answers.mean(axis=2) + part.correction - unseen
        for name in (field.name for field in fields(Evidence)):
            getattr(whole, name)[places] = getattr(part, name)
    return whole


def _simulated(batch: Batch, latent: Latent, hidden: Flags, count: int) -> Floats:
    classes: Integers = latent.classes(count, int(batch.places[0]))
    classes[~hidden] = batch.classes[~hidden, None]
    return batch.scores(classes, "f4")


def _evidence(batch: Batch, belief: Belief, simulated: Floats, draws: Flags, borrows: Flags) -> Evidence:
    weights, odds = np.zeros((2, *batch.real.shape))
    for at in np.flatnonzero(draws).tolist():
        topic = batch.topics[at]
        weights[at, : topic.pool.size], odds[at, : topic.pool.size] = topic.sample.weights(topic.labels)
    given = np.where(batch.classes == UNJUDGED, 0, batch.classes)[:, None, None]
    errors = np.take_along_axis(belief.effects, given, axis=2)[:, :, 0]
    # Σ w(1 + w)e² over the draws estimates the variance; the weights out of turn lie in [-1, 0] and add none.
    seen = (errors * np.maximum(weights * (1 + weights), 0)[:, None]) @ errors.mT
    expected, flukes = (
        (deviations * np.sqrt(odds)[:, None, None]).reshape(*errors.shape[:2], -1)
        for deviations in (belief.deviations, belief.effects * np.sqrt(FLUKES / belief.effects.shape[2]))
    )
    say = (belief.effects[:, :, -1] - belief.effects[:, :, 0]) * batch.undecided[:, None]
    simulated = simulated * (draws | borrows)[:, None, None]
    correction = (errors @ weights[..., None])[..., 0]
    return Evidence(
        simulated,
        correction,
        np.stack([seen, expected @ expected.mT, _covariance(simulated), flukes @ flukes.mT], axis=1),
        np.zeros_like(correction),
        np.stack([np.minimum(say, 0).sum(axis=2), np.maximum(say, 0).sum(axis=2)], axis=1),
    )
