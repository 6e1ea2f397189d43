"""Samples of more than 8 bits, as microscopes, scanners and satellites write them, scaled to 8."""

import numpy as np
from numpy.typing import NDArray

SENSOR_BITS = (8, 10, 12, 14)
"""Cameras put these in 16-bit samples as they are, and seldom say so."""
USUAL_NO_DATA = -9999
HUGE = 1e30
"""Writers also mark missing values with the largest or smallest number that fits."""
FLAT = 1 / 8
"""Values that cover less than this share of the way from black to white show nothing."""


def sensor_bits(peak: int) -> int:
    """How many of 16 bits are in use, going by the largest value."""
    return next((bits for bits in SENSOR_BITS if peak < 2**bits), 16)


def from_bits(values: NDArray, bits: int) -> NDArray[np.uint8]:
    """Unsigned samples, (height, width) or (height, width, bands), whose white is 2**bits - 1."""
    if values.ndim == 3 and bits >= 8:
        # Colour keeps its high byte, as in Pillow, on whose pixels existing indexes were built.
        return np.minimum(values >> (bits - 8), 255).astype(np.uint8)
    return _between(values.astype(np.float32), 0, 2**bits - 1)


def from_range(values: NDArray, no_data: float | None = None) -> NDArray[np.uint8]:
    """Signed, 32-bit and floating-point samples have no agreed white: 0 to 1, widened to what is there.

    Missing values take no part in that. Beside them, or where it would be flat, the picture is
    stretched from its lowest value to its highest.
    """
    values = values.astype(np.float32) if values.itemsize < 4 else values
    finite = np.isfinite(values)
    marked = finite & ((values > HUGE) | (values < -HUGE))
    if values.dtype.kind == "f" and values.min(where=finite & ~marked, initial=0) == USUAL_NO_DATA:
        marked |= values == USUAL_NO_DATA
    if no_data is not None:
        marked |= values == no_data
    samples = np.nan_to_num(np.clip(values, -HUGE, HUGE) if marked.any() else values, posinf=0, neginf=0)
    samples = samples.astype(np.float32, copy=False)
    known = finite & ~marked
    if not known.any():
        return np.zeros(values.shape, np.uint8)
    lowest, highest = samples.min(where=known, initial=np.inf), samples.max(where=known, initial=-np.inf)
    black, white = min(0, lowest), max(1, highest)
    outlying = marked & ((samples < black) | (samples > white))
    if lowest < highest and (outlying.any() or highest - lowest < FLAT * (white - black)):
        black, white = lowest, highest
    return _between(samples, black, white)


def _between(samples: NDArray[np.float32], black: float, white: float) -> NDArray[np.uint8]:
    np.clip(samples, black, white, out=samples)
    samples -= black
    samples *= 255 / (white - black)
    return np.rint(samples, out=samples).astype(np.uint8)
