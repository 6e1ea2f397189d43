"""Other people's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from cbir_common.errors import InputError


def read_npy(path: str | Path, source: str) -> np.ndarray:
    """Mapped, which never unpickles. `source` is for messages."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError, OverflowError, TokenError):
        raise InputError(
            f"{source} is not a whole .npy file of numbers or text. Save one array with numpy.save."
        ) from None
