"""The record of a random judging order, from which each image's chance of having been drawn follows.

Images are drawn one by one, in proportion to their rates. To fix the order in advance, each gets a random
time, exponential at its rate (its `ring`), and the earliest is judged first. A new plan may give new rates
and times to those that are still waiting.
"""

from dataclasses import dataclass, replace

import numpy as np

from .pool import UNJUDGED, Flags, Floats, Integers, Pool

NEGLIGIBLE = 0.02
"""An image with less than this share of a single uniform draw's chance could not really have come up."""
CERTAIN = 1e4
"""An image with this much hazard, as in a top-up, was bound to be drawn and stands for no other."""


@dataclass(frozen=True)
class Sample:
    starts: Floats
    """(plans,) when each plan took over."""
    rates: Floats
    """(plans, size), 0 before an image entered the pool."""
    rings: Floats
    """(size,) when each image is drawn. Infinite if it is in no draw."""
    left: Floats
    """(size,) when it was taken out of the draw for having been judged out of turn, or infinite."""

    @classmethod
    def empty(cls, size: int) -> "Sample":
        return cls(np.zeros(0), np.zeros((0, size), np.float32), np.full(size, np.inf), np.full(size, np.inf))

    def moved(self, old_ids: Integers, new_ids: Integers) -> "Sample":
        """The same record for a pool that has gained or lost images."""
        _, old, new = np.intersect1d(old_ids, new_ids, assume_unique=True, return_indices=True)
        blank = Sample.empty(len(new_ids))
        rates = np.zeros((len(self.starts), len(new_ids)), np.float32)
        rates[:, new], blank.rings[new], blank.left[new] = self.rates[:, old], self.rings[old], self.left[old]
        return Sample(self.starts, rates, blank.rings, blank.left)

    def replanned(
        self, rates: Floats, labels: Integers, handed_out: int, rng: np.random.Generator
    ) -> "Sample":
        """Draw again at new rates. The next `handed_out` unjudged images keep their places."""
        unjudged = labels == UNJUDGED
        waiting = np.append(np.sort(self.rings[unjudged]), np.inf)
        kept = self.rings < waiting[min(handed_out, len(waiting) - 1)]
        now = max(self.rings[kept].max(initial=0), self.starts.max(initial=0))
        kept |= self.rings <= now
        rings = np.where(unjudged, now + rng.exponential(size=len(rates)) / rates, np.inf)
        left = np.where(kept | unjudged, np.inf, np.minimum(self.left, now))
        # An image that left the draw and then lost its label comes back like a new one.
        history = self.rates * ~(unjudged & np.isfinite(self.left))
        lasted = self.starts < now
        return Sample(
            np.append(self.starts[lasted], now),
            np.vstack([history[lasted], rates.astype(np.float32)]),
            np.where(kept, self.rings, rings),
            left,
        )

    def reached(self, labels: Integers) -> float:
        """The time before which every drawn image has its label.

        Labels beyond the first gap are no random sample: assessors mark the relevant tiles of a page first.
        """
        waiting = self.rings[labels == UNJUDGED].min(initial=np.inf)
        return float(min(waiting, np.nextafter(self.rings[np.isfinite(self.rings)].max(initial=0), np.inf)))

    def drawn(self, labels: Integers) -> Flags:
        return self.rings < self.reached(labels)

    def without_unasked(self, labels: Integers, unasked: Flags) -> "Sample":
        """A label that the queue did not ask for is a draw only once the judging has come past it.

        Else a file of positives would pass for the first draws. Such labels move behind the first gap.
        """
        reached = self.reached(labels)
        drawn = self.rings < reached
        passed = np.append(self.rings[drawn & ~unasked], self.starts[self.starts < reached]).max(initial=0)
        behind = np.nextafter(self.rings[labels == UNJUDGED].min(initial=np.inf), np.inf)
        return replace(self, rings=np.where(drawn & (self.rings > passed), behind, self.rings))

    def settled(self, labels: Integers) -> "Sample":
        """The same order, in which the draws so far stay draws whoever gave their labels."""
        last = self.rings[self.drawn(labels)].max(initial=0)
        if last <= self.starts.max(initial=0) or not len(self.starts):
            return self
        return replace(
            self, starts=np.append(self.starts, last), rates=np.vstack([self.rates, self.rates[-1]])
        )

    def draws_from_whole_pool(self, labels: Integers) -> int:
        """How many draws were made while every image that is still unjudged could have come up."""
        unjudged = labels == UNJUDGED
        if unjudged.all():
            return 0
        complete = (self.rates[:, unjudged] > 0).all(axis=1)
        if not (unjudged.any() and complete.any()) or np.isinf(self.rings[unjudged]).any():
            return 0
        hazard = self.hazard(self.reached(labels))
        if hazard[unjudged].min() * unjudged.sum() < NEGLIGIBLE:
            return 0
        since = self.rings > self.starts[complete.argmax()]
        return int((self.drawn(labels) & since & (hazard < CERTAIN)).sum())

    def hazard(self, until: Floats | float) -> Floats:
        ends = np.append(self.starts[1:], np.inf)[: len(self.starts), None]
        return (self.rates * np.maximum(np.minimum(until, ends) - self.starts[:, None], 0)).sum(axis=0)

    def stray_share(self, labels: Integers) -> float:
        """Of the images that waited to be drawn and were not, the share that was judged out of turn."""
        waited = (np.isfinite(self.rings) | (self.left > 0)) & ~self.drawn(labels)
        return float((labels[waited] != UNJUDGED).mean()) if waited.any() else 0.0

    def _durations(self, draws: int) -> Floats:
        """(plans,) how long each was expected to take over its draws.

        The times that the draws happened to take would give noisier chances, by far where there are few.
        """
        order = np.argsort(self.rings)
        rates = (self.rates * (self.left > self.starts[:, None]))[:, order].astype(float)
        waiting = rates[:, ::-1].cumsum(axis=1)[:, ::-1]
        plan = np.searchsorted(self.starts, self.rings[order[:draws]]) - 1
        pace = (waiting - rates / 2)[plan, np.arange(draws)]
        return np.bincount(plan, 1 / np.maximum(pace, 1e-30), len(self.starts))

    def weights(self, labels: Integers) -> tuple[Floats, Floats]:
        """How many unjudged images each judged one stands for: (1 − π) / π if drawn with probability π.
        Then the same odds for every image that is drawn or unjudged.

        An image judged out of turn was chosen by somebody, perhaps for being relevant. It gets the negative
        weight that makes its expected weight zero, so earlier draws no longer stand for it.
        """
        drawn, judged = self.drawn(labels), labels != UNJUDGED
        hazards = self.rates * self._durations(int(drawn.sum()))[:, None]
        odds = np.expm1(np.clip(hazards.sum(axis=0), 1e-12, 50))
        odds_on_leaving = np.expm1(np.minimum((hazards * (self.starts[:, None] < self.left)).sum(axis=0), 50))
        return np.where(drawn, 1, -odds_on_leaving) / odds * judged, (drawn | ~judged) / odds


@dataclass(frozen=True)
class Progress:
    """Where the judging of one topic stands."""

    pool: Pool
    labels: Integers
    """Grades, or UNJUDGED."""
    sample: Sample
    undecided: Flags | bool = False
    """Images that had their turn and got no label. `labels` has them as not relevant, as scoring does."""
