"""Vectors, and lists of classes or ids, from files, arrays, tensors and data frames."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from cbir_common.npy import read_npy
from cbir_common.spreadsheets import decode_text, line_error
from judging.evaluation.trec_lines import is_path

SAVED_NUMBER = re.compile(r"-?\d\.\d{18}e\+\d\d")
"""As numpy.savetxt writes a whole number too."""


def source_of(given: Any, name: str) -> str:
    return str(given) if is_path(given) else name


def is_npy(given: Any) -> bool:
    return is_path(given) and Path(given).suffix.lower() == ".npy"


def array_of(given: Any, name: str) -> np.ndarray:
    if is_path(given):
        return read_npy(given, str(given))
    if hasattr(given, "columns"):
        _require_one_kind(given, name)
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


def _require_one_kind(frame: Any, name: str) -> None:
    """A column of classes or row numbers that is taken for a dimension gives the answer away."""
    columns = {heading: np.asarray(frame[heading]) for heading in frame.columns}
    others = [heading for heading, one in columns.items() if one.dtype.kind != "f" and one.any()]
    if others and any(one.dtype.kind == "f" for one in columns.values()):
        raise InputError(
            f"The column “{others[0]}” of {name} holds no floats, unlike others. "
            "Leave out the columns that are no part of the vectors."
        )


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
            items = (float(line) if SAVED_NUMBER.fullmatch(line) else line.strip() for line in lines)
            return cls(str(given), list(map(_text, items)), in_lines=True)
        source = source_of(given, name)
        array = array_of(given if is_path(given) or hasattr(given, "shape") else _listed(given, name), name)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise InputError(f"{source} must be a list, but it has the shape {array.shape}.")
        return cls(source, [_text(item) for item in array.ravel().tolist()])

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
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, float):
        return "" if item != item else str(int(item) if item.is_integer() else item)
    return "" if item is None or str(item) == "<NA>" else str(item)
