"""Bag of visual words with TF-IDF weights (Sivic and Zisserman, 2003).

The vocabulary is k-means in two levels, cells and then words, so that tens of thousands of words are
learned and looked up in seconds.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retrieval.engine.descriptors.base import Descriptor, Features, Fitted
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.descriptors.vocabulary import (
    Points,
    closeness,
    k_means,
    nearest,
    points_of,
    training_points,
)

SAMPLE = 1_000_000
POINTS_PER_WORD = 12
CELLS_TRIED = 3
BATCH = 64


def fit(features: Sequence[Features]) -> Fitted:
    points, space = training_points(features, SAMPLE)
    cells = k_means(points, math.isqrt(len(points) // POINTS_PER_WORD))
    homes = nearest(points, cells)
    members = (points[homes == cell] for cell in range(len(cells)))
    words = [k_means(inside, len(inside) // POINTS_PER_WORD, rounds=5) for inside in members]
    starts = np.cumsum([0, *map(len, words)])
    fitted = {**space, "cells": cells, "words": np.concatenate(words), "starts": starts}
    frequencies = np.bincount(word_counts(features, fitted).indices, minlength=starts[-1])
    return {**fitted, "idf": inverse_document_frequency(frequencies, len(features))}


def inverse_document_frequency(frequencies: NDArray, documents: int) -> NDArray[np.float32]:
    """ln(N / df). A word that the sample lacks counts as seen once."""
    return np.log(documents / frequencies.clip(1)).astype(np.float32)


def tf_idf(counts: csr_array, idf: NDArray) -> csr_array:
    """Each word's share of its picture's keypoints, times its idf."""
    return csr_array(counts * idf / counts.sum(axis=1).clip(1)[:, None])


def encode(features: Sequence[Features], fitted: Fitted) -> csr_array:
    weights = tf_idf(word_counts(features, fitted), fitted["idf"])
    lengths = np.sqrt(weights.power(2).sum(axis=1))
    return csr_array(weights / lengths.clip(1e-12)[:, None], dtype=np.float32)


def word_counts(features: Sequence[Features], fitted: Fitted) -> csr_array:
    batches = (np.concatenate(features[first : first + BATCH]) for first in range(0, len(features), BATCH))
    words = np.concatenate([_words(points_of(batch, fitted), fitted) for batch in batches])
    pictures = np.repeat(np.arange(len(features), dtype=np.int32), [len(rows) for rows in features])
    shape = len(features), len(fitted["words"])
    return csr_array((np.ones(len(words), np.float32), (pictures, words)), shape=shape)


def _words(points: Points, fitted: Fitted) -> NDArray[np.int32]:
    """Each point's nearest word within its few nearest cells."""
    near_cells = closeness(points, fitted["cells"])
    tried = np.zeros(near_cells.shape[::-1], bool)
    for _ in range(CELLS_TRIED):
        cells, everyone = near_cells.argmax(axis=1), np.arange(len(points))
        tried[cells, everyone], near_cells[everyone, cells] = True, -np.inf
    words, best = np.zeros(len(points), np.int32), np.full(len(points), -np.inf)
    for visiting, (first, end) in zip(tried, pairwise(fitted["starts"]), strict=True):
        visitors = np.flatnonzero(visiting)
        near_words = closeness(points[visitors], fitted["words"][first:end])
        found, nearness = near_words.argmax(axis=1), near_words.max(axis=1)
        better = nearness > best[visitors]
        words[visitors[better]], best[visitors[better]] = first + found[better], nearness[better]
    return words


DESCRIPTOR = Descriptor(
    "bow",
    "Small details that the pictures share, the rare ones counting most. Finds the same object or place.",
    1,
    SIFT,
    fit,
    encode,
    layout="sparse",
    parameters={"points per word": POINTS_PER_WORD},
)
