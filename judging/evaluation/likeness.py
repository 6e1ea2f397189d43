"""Guessing which of a pool's images are relevant, from how like the topic's words and pictures they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

READS_WORDS = "siglip"
NEIGHBOURS = 10
MOST_LANDMARKS = 2000
SMOOTHING = 0.5
ROUNDS = 3
FEW_IMAGES = 30
SUREST_ODDS = 5


def guess_chances(pool: Mapping[str, Floats], examples: Mapping[str, Floats], words: Floats | None) -> Floats:
    """(images,) rough chances of being relevant. No label is used, so labels can check them.

    `pool` and `examples` hold unit rows by network, of the pooled images and of the topic's pictures, if it
    has any. `words` are SigLIP's unit rows of its title and typed queries.
    """
    votes = [_standard(pool[name] @ rows.mean(axis=0)) for name, rows in examples.items() if len(rows)]
    score = _standard(np.sum(votes, axis=0)) if votes else np.zeros(len(next(iter(pool.values()))))
    if words is not None and len(words):
        worded = _standard(pool[READS_WORDS] @ words.mean(axis=0))
        # A title may be a mere code. Words count as far as the pictures bear them out.
        score = score + worded * (max(float(np.mean(worded * score)), 0) if votes else 1)
    return _chances(_standard(_smoothed(score, pool)))


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / max(values.std(), 1e-6)


def _smoothed(score: Floats, pool: Mapping[str, Floats]) -> Floats:
    """Images that look alike tend to be relevant together, so each leans towards its nearest neighbours."""
    landmarks = np.linspace(0, len(score) - 1, min(len(score), MOST_LANDMARKS)).astype(int)
    if not (count := min(NEIGHBOURS, len(score) // 10)):
        return score
    likeness = np.sum([_standard(rows @ rows[landmarks].T) for rows in pool.values()], axis=0)
    likeness[landmarks, np.arange(len(landmarks))] = -np.inf
    nearest, smooth = landmarks[np.argpartition(-likeness, count)[:, :count]], score
    for _ in range(ROUNDS):
        smooth = (1 - SMOOTHING) * score + SMOOTHING * smooth[nearest].mean(axis=1)
    return smooth


def _chances(score: Floats) -> Floats:
    """Of belonging to the higher of two normal distributions with one spread, fitted by EM."""
    chances = 1 / (1 + np.exp(-2 * score.clip(-15, 15)))
    for _ in range(30):
        share = np.clip(chances.mean(), 0.01, 0.99)
        high, low = np.average(score, weights=chances), np.average(score, weights=1 - chances)
        spread = max(np.mean(chances * (score - high) ** 2 + (1 - chances) * (score - low) ** 2), 0.15)
        odds = (high - low) / spread * (score - (high + low) / 2) + np.log(share / (1 - share))
        chances = 1 / (1 + np.exp(-odds.clip(-12, 12)))
    # Two groups can be found in any few images, and likeness never makes anything certain.
    odds = SUREST_ODDS * np.tanh(odds * len(score) / (len(score) + FEW_IMAGES) / SUREST_ODDS)
    return 1 / (1 + np.exp(-odds))
