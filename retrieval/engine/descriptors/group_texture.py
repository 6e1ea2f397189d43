"""Texture from the symmetries of a square: dihedral group filters on 4 × 4 blocks, gathered by region.

The eight turns and reflections of a block move its pixels within three orbits: middle, corners and sides.
On each orbit they split the brightness into parts, one per irreducible representation. A part's length does
not change when the block is turned or mirrored.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Bytes, Floats, count_jointly, extractor, grey, resized, roots
from retrieval.engine.descriptors.projection import projected

BLOCK = 4
ORBITS = np.array([[1, 2, 2, 1], [2, 0, 0, 2], [2, 0, 0, 2], [1, 2, 2, 1]]).ravel()
CHARACTERS = np.array(
    [
        # Four quarter turns, then each of them mirrored.
        [1, 1, 1, 1, 1, 1, 1, 1],  # spots and rings
        [1, 1, 1, 1, -1, -1, -1, -1],  # whirls
        [1, -1, 1, -1, 1, -1, 1, -1],  # upright lines
        [1, -1, 1, -1, -1, 1, -1, 1],  # diagonal lines
        [2, 0, -2, 0, 0, 0, 0, 0],  # edges
    ]
)
STRENGTHS = np.array([1.5, 4, 9, 18, 36, 72]) ** 2
RINGS = np.array([0.5, 0.8])


@cache
def filters() -> tuple[Floats, Floats]:
    """Sixteen orthonormal filters as columns, and a matrix that marks the part each belongs to."""
    places = np.arange(BLOCK**2).reshape(BLOCK, BLOCK)
    moves = [np.rot90(side, turns).ravel() for side in (places, places[:, ::-1]) for turns in range(4)]
    parts = []
    for character in CHARACTERS:
        projector = np.tensordot(character * character[0] / 8, np.eye(BLOCK**2)[moves], 1)
        for orbit in range(3):
            values, vectors = np.linalg.eigh(projector * (orbit == ORBITS))
            if values.max() > 0.5:
                parts.append(vectors[:, values > 0.5])
    membership = np.eye(len(parts), dtype=np.float32).repeat([part.shape[1] for part in parts], axis=0)
    return np.hstack(parts).astype(np.float32), membership


def responses(levels: Bytes) -> NDArray:
    """For each ring around the centre and each part, a histogram of the part's strength."""
    rows, columns = (edge // BLOCK for edge in levels.shape)
    blocks = (
        levels.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2).astype(np.float32)
    )
    bank, membership = filters()
    energy = np.square((blocks - blocks.mean(axis=1, keepdims=True)) @ bank) @ membership
    from_centre = np.maximum.outer(*(np.abs(2 * np.arange(n) + 1 - n) / n for n in (rows, columns)))
    parts = energy.shape[1]
    return count_jointly(
        (np.digitize(from_centre, RINGS).reshape(-1, 1), len(RINGS) + 1),
        (np.arange(parts), parts),
        (np.digitize(energy, STRENGTHS), len(STRENGTHS) + 1),
    )


def describe(picture: Image.Image) -> Features:
    levels = grey(picture)
    height, width = levels.shape
    sizes = [(width // step * BLOCK, height // step * BLOCK) for step in (BLOCK, 2 * BLOCK)]
    return roots(responses(resized(levels, size)) for size in sizes)


DESCRIPTOR = projected(
    "group-texture",
    "Small patterns, from centre to border; the same when turned or mirrored.",
    version=1,
    extractor=extractor("group-texture", 1, describe),
    dimensions=32,
    whitening=0.2,
)
