"""Vectors, and lists of classes or ids, from files, arrays, tensors and data frames."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from cbir_common.tables import decode_text, line_error
from judging.evaluation.trec_lines import is_path


def source_of(given: Any, name: str) -> str:
    return str(given) if is_path(given) else name


def is_npy(given: Any) -> bool:
    return is_path(given) and Path(given).suffix.lower() == ".npy"


def array_of(given: Any, name: str) -> np.ndarray:
    if is_path(given):
        try:
            return np.lib.format.open_memmap(given, "r")  # which never unpickles
        except OSError as error:
            raise InputError(f"{given} cannot be read: {error.strerror}.") from None
        except ValueError:
            raise InputError(
                f"{given} is not a whole .npy file of numbers or text. Write it with numpy.save."
            ) from None
    if hasattr(given, "detach"):
        given = given.detach().cpu()
        given = given.float() if given.is_floating_point() and given.element_size() < 4 else given
    try:
        array = np.asarray(given)
        # A data frame's column of vectors is an array of arrays.
        return (
            np.stack([*array]) if array.dtype == object and array.size and np.ndim(array.flat[0]) else array
        )
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None


@dataclass(frozen=True)
class Entries:
    """Classes or ids, as text."""

    source: str
    texts: list[str]
    in_lines: bool = False

    @classmethod
    def of(cls, given: Any, name: str) -> "Entries":
        """A text file has one on each line."""
        if is_path(given) and not is_npy(given):
            try:
                lines = decode_text(Path(given).read_bytes(), str(given)).rstrip().splitlines()
            except OSError as error:
                raise InputError(f"{given} cannot be read: {error.strerror}.") from None
            return cls(str(given), [line.strip() for line in lines], in_lines=True)
        source = source_of(given, name)
        items = array_of(given if is_path(given) or hasattr(given, "shape") else _listed(given, name), name)
        if items.ndim != 1 and items.shape[1:] != (1,):
            raise InputError(f"{source} must be a list, but it has the shape {items.shape}.")
        return cls(source, [_text(item) for item in items.ravel().tolist()])

    def error(self, place: int, cause: str) -> InputError:
        if self.in_lines:
            return line_error(self.source, place + 1, cause)
        return InputError(f"{self.source}[{place}]: {cause}")

    def one_for_each(self, count: int, rows: str, kind: str) -> list[str]:
        if len(self.texts) != count:
            raise InputError(
                f"{self.source} has {len(self.texts):,} entries, but {rows} has {count:,} rows. "
                f"Give one {kind} for each row, with no header."
            )
        if "" in self.texts:
            raise self.error(self.texts.index(""), f"the {kind} is missing.")
        return self.texts


def _listed(given: Any, name: str) -> np.ndarray:
    """As objects, so that None and NaN among text stay what they are."""
    if isinstance(given, dict) or not hasattr(given, "__iter__"):
        hint = " Labels by query are given as qrels." if name == "labels" and isinstance(given, dict) else ""
        raise InputError(f"{name} must be a list or the path of a file, not {type(given).__name__}.{hint}")
    return np.array([item.tolist() if hasattr(item, "tolist") else item for item in given], object)


def _text(item: Any) -> str:
    """Empty for None, NaN and pandas' NA. 3.0 is 3, as a column with a gap turns to floats."""
    if isinstance(item, float):
        return "" if item != item else str(int(item) if item.is_integer() else item)
    return "" if item is None or str(item) == "<NA>" else str(item)
