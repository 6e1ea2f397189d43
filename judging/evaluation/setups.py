"""Labels that are words: ignored images, and the easy and hard ones of revisited Oxford and Paris."""

from typing import Literal, get_args

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.rankings import IGNORED, RELEVANT, UNJUDGED

Setup = Literal["easy", "medium", "hard"]
SETUPS = get_args(Setup)
JUNK = "junk"

# While a file is read, the words travel as numbers that no file has.
_JUNK, _EASY, _HARD = -1e300, -2e300, -3e300
WORDS = {JUNK: _JUNK, "ignore": _JUNK, "ignored": _JUNK, "easy": _EASY, "hard": _HARD, "good": 1.0, "ok": 1.0}
POSITIVE = {"easy": [_EASY], "medium": [_EASY, _HARD], "hard": [_HARD]}
SETUP_HELP = "of revisited Oxford and Paris, for labels that say easy, hard and junk"


class SetupNeeded(InputError):
    pass


def labels_of(values: np.ndarray, setup: Setup | None, source: str) -> np.ndarray:
    """Grades, UNJUDGED for a negative number, and IGNORED."""
    if setup is not None and setup not in SETUPS:
        raise InputError(f"The set-up must be easy, medium or hard, not “{setup}”.")
    labels = np.maximum(values, UNJUDGED).astype(np.int64)
    revisited = np.isin(values, [_EASY, _HARD]).any()
    if revisited and not setup:
        raise SetupNeeded(f"{source} has easy and hard images. Choose a set-up: easy, medium or hard.")
    if setup and not revisited:
        raise InputError(f"{source} calls no image easy or hard, so it has no {setup} set-up.")
    labels[np.isin(values, [_JUNK, _EASY, _HARD])] = IGNORED
    if setup:
        labels[np.isin(values, POSITIVE[setup])] = RELEVANT
    return labels
