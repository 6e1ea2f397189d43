"""The order of a run's results: by score as in trec_eval, and whether the file itself says otherwise."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.layouts import COLBERT_RUN, SHORT_RUN, TREC_RUN
from judging.evaluation.rankings import positions
from judging.evaluation.trec_lines import Lines

Order = Literal["score", "rank"]
ORDERS = get_args(Order)
REVERSED_FROM = 0.9  # of the steps from one score to the next; unrelated ranks go against half of them
TELLING_STEPS = 10  # fewer lines may rise by chance


@dataclass(frozen=True)
class Conflict:
    """The file puts results first that have lower scores."""

    example: str
    reversed: bool  # the scores are likely to be distances, and not the ranks careless


def ranked(lines: Lines, lengths: np.ndarray) -> tuple[np.ndarray, Conflict | None]:
    """Each line's rank: by score, then by id, both descending. Most files are in that order, ties aside."""
    query, score, stated = lines.query, lines.value, lines.stated_rank
    order: np.ndarray = np.arange(len(query), dtype=np.int32)
    in_order = np.repeat(lengths + 1 - np.cumsum(lengths, dtype=np.int32), lengths)
    in_order += order
    if (query[1:] < query[:-1]).any() or ((score[1:] > score[:-1]) & _same(query)).any():
        order = np.argsort(-score)
        # NumPy sorts integers of up to 16 bits by radix.
        order = order[np.argsort(query.astype(np.min_scalar_type(len(lengths)))[order], kind="stable")]
        query, score, stated = query[order], score[order], None if stated is None else stated[order]
    within, level = _same(query), _same(score)
    conflict = _conflict(lines, order, stated, within & ~level)
    if (tied := within & level).any():
        follows = np.concatenate([[False], tied])
        places = np.flatnonzero(follows | np.concatenate([tied, [False]]))
        rows = order[places]
        by_id = lines.id.gather(rows).arg_sort(descending=True).to_numpy()
        ties = np.cumsum(~follows[places])[by_id]
        order[places] = rows[by_id[np.sort((ties << 32) + np.arange(len(rows))) & 0xFFFFFFFF]]
    rank = np.empty_like(in_order)
    rank[order] = in_order
    return rank, conflict


def _conflict(
    lines: Lines, order: np.ndarray, stated: np.ndarray | None, steps: np.ndarray
) -> Conflict | None:
    """`order` has the lines by query and falling score, and `steps` says where the score falls."""
    is_trec, telling = lines.origin.form == TREC_RUN, np.count_nonzero(steps) >= TELLING_STEPS
    if stated is not None and len(against := np.flatnonzero(steps & (stated[1:] < stated[:-1]))):
        agreeing = int(np.count_nonzero(steps & (stated[1:] > stated[:-1])))
        throughout = len(against) >= REVERSED_FROM * (len(against) + agreeing)
        # trec_eval ignores ranks, so TREC files have careless ones. Their lines begin with the best.
        careless = is_trec and not (telling and (order[1:] < order[:-1])[steps].any())
        at = against[stated[against].argmin()]
        low, high = (
            f"rank {stated[one]:g} has the score {lines.value[order[one]]:g}" for one in (at + 1, at)
        )
        unclear = lines.origin.form == SHORT_RUN
        example = "the third column may hold ranks, distances or scores" if unclear else f"{low} and {high}"
        return Conflict(example, unclear or (throughout and not careless))
    # Without ranks that differ, only the order of the lines tells that scores are distances.
    if not telling or (steps & (order[1:] > order[:-1])).any():
        return None
    if stated is not None and (steps & (stated[1:] > stated[:-1])).any():
        return None
    return Conflict("each query begins with its lowest score", not is_trec)


def by_stated_rank(lines: Lines) -> Lines:
    """With scores that follow the rank column, and where that leaves it open, the order of the lines."""
    stated = np.zeros(len(lines.query)) if lines.stated_rank is None else lines.stated_rank
    order = np.lexsort([stated, lines.query])
    value = np.empty(len(order))
    value[order] = -positions(lines.query[order], len(lines.queries))
    return replace(lines, value=value, stated_rank=None)


def interpreted(lines: Lines) -> Lines:
    """Three or four columns have no standard order, so their numbers must show which is the rank."""
    if lines.origin.form == COLBERT_RUN and not _Column(lines, lines.stated_rank).is_rank:
        raise InputError(
            f"{lines.source} has four columns, but the third does not count each query's results as in "
            f"“{' '.join(COLBERT_RUN)}”. If it is a run, name its columns in a first line."
        )
    if lines.origin.form != SHORT_RUN:
        return lines
    column = _Column(lines, lines.value)
    if column.is_rank:
        return replace(lines, value=-lines.value, stated_rank=lines.value)
    # A column that is both rank and score contradicts itself, which leaves the choice to the user.
    return lines if column.is_score else replace(lines, stated_rank=lines.value)


class _Column:
    """How numbers run within each query, in the order of the lines."""

    def __init__(self, lines: Lines, numbers: np.ndarray | None) -> None:
        order = np.argsort(lines.query, kind="stable")
        self.query = lines.query[order]
        self.numbers = np.full(len(order), np.nan) if numbers is None else numbers[order]
        within = _same(self.query)
        self.rises = bool((self.numbers[1:] > self.numbers[:-1])[within].any())
        self.falls = bool((self.numbers[1:] < self.numbers[:-1])[within].any())
        self.whole = bool(((self.numbers == np.floor(self.numbers)) & (self.numbers >= 0)).all())

    @property
    def counts(self) -> bool:
        """Whether each query has every number from 0 or 1 up, once."""
        offsets = self.numbers[np.lexsort([self.numbers, self.query])] - positions(
            self.query, self.query[-1] + 1
        )
        return bool((offsets == 0).all() or (offsets == -1).all())

    @property
    def is_rank(self) -> bool:
        if self.falls:
            return self.rises and self.counts
        return self.whole and not (_same(self.query) & _same(self.numbers)).any()

    @property
    def is_score(self) -> bool:
        if self.whole:
            return not self.rises and not self.counts
        return self.falls or not self.rises


def _same(values: np.ndarray) -> np.ndarray:
    return values[1:] == values[:-1]
