"""How far labels for the unjudged results could move each query's difference, candidate minus baseline.

An image that both runs return gets one label for both. Bounds may be too wide, and are never too narrow.
"""

from collections.abc import Iterator

import numpy as np

from judging.evaluation.measures import Measure
from judging.evaluation.paired.pair import BASELINE, CANDIDATE, Pair

# All of these rise with a result's label while the label counts stand, and fall with the counts.
# In a sum, each result adds its own part, which is no greater further down.
GRADED_SUMS = {"ndcg", "ndcg_cut", "rbp", "RBP"}
SUMS = GRADED_SUMS | {"P", "recall", "F", "relative_P", "NS", "num_rel_ret", "set_recall"}
RISING = SUMS | {"map", "map_cut", "map_min", "recip_rank", "success", "ERR"}
CELLS_AT_ONCE = 1_000_000
CELLS_TRIED = 20_000_000
WIDEST = 1e6


def narrowing(pair: Pair, measure: Measure, known: np.ndarray) -> Iterator[np.ndarray]:
    """(2, queries) lowest and highest differences: quick ones, and then, for more work, closer ones.

    `known` holds the differences on the present labels.
    """
    missing = pair.missing_by_topic[pair.topic]
    across_topics = measure.family.uses_most_relevant
    movable = ~pair.same.all(axis=1) & ((missing > 0) | across_topics)
    least, most = measure.family.bounds
    span = min(most - least, WIDEST)
    bounds = np.where(movable, [[-span], [span]], known)
    if _is(measure, RISING):
        reached = [-_greatest_lead(pair, measure, BASELINE), _greatest_lead(pair, measure, CANDIDATE)]
        bounds = np.where(movable, reached, known)
    yield bounds
    alone = np.bincount(pair.topic)[pair.topic] == 1
    if not across_topics:
        yield _tried(pair, measure, np.flatnonzero(movable & alone & ~np.isnan(known)), bounds.copy())


def _is(measure: Measure, kinds: set[str]) -> bool:
    options = measure.options
    return measure.family.names[0] in kinds and not (options.judged_only or options.gains)


def _greatest_lead(pair: Pair, measure: Measure, run: int) -> np.ndarray:
    """Labels that favour `run` as far as can be, under the fewest and the most relevant labels."""
    other, top = 1 - run, pair.top_grade
    nothing = np.zeros(pair.images.shape, bool)
    missing = pair.missing_by_topic[pair.topic]
    # Without any relevant label a score is 0, so the smallest divisor may be that of just one.
    counts = [pair.grade_counts.copy() for _ in range(4)]
    for more, grade, number in zip(counts[1:], (1, top, top), (1, 1, missing), strict=True):
        more[:, grade] += np.minimum(number, missing)

    def score(side: int, relevant: np.ndarray, grade_counts: np.ndarray) -> np.ndarray:
        labels = np.where(pair.unjudged[side], relevant[side] * top, pair.labels[side])
        return pair.scores(measure, labels, grade_counts)

    leads = [
        score(run, relevant, grade_counts) - score(other, relevant, grade_counts)
        for relevant in _favouring(pair, measure, run)
        for grade_counts in counts
    ]
    return np.minimum(np.max(leads, axis=0), measure.family.bounds[1] - score(other, nothing, counts[-1]))


def _favouring(pair: Pair, measure: Measure, run: int) -> Iterator[np.ndarray]:
    """Like `pair.images`: the unjudged results to take as relevant. One of these gives the greatest lead."""
    relevant = np.zeros(pair.images.shape, bool)
    relevant[run] = True
    if _is(measure, SUMS):
        queries = len(pair.topic)
        keys = pair.missing_label * queries + np.arange(queries)[:, None]
        mine, theirs = (np.flatnonzero(pair.unjudged[side]) for side in (run, 1 - run))
        _, here, there = np.intersect1d(
            keys[run].flat[mine], keys[1 - run].flat[theirs], assume_unique=True, return_indices=True
        )
        higher = mine[here] < theirs[there]
        relevant[run].flat[mine[here]] = relevant[1 - run].flat[theirs[there]] = higher
        yield relevant
    else:
        # A tail that both runs share helps whichever did better above it, so all or none is the extreme.
        tail = np.logical_and.accumulate(pair.same[:, ::-1], axis=1)[:, ::-1]
        yield from (relevant | tail, relevant & ~tail)


def _tried(pair: Pair, measure: Measure, rows: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Exact bounds, by trying every labelling, for as many of `rows` as time allows: the simplest first."""
    binary = _is(measure, RISING - GRADED_SUMS - {"ERR"})
    grades = np.array([0, pair.top_grade]) if binary else np.arange(pair.top_grade + 1)
    missing = pair.missing_by_topic[pair.topic[rows]]
    width, room = pair.images.shape[2] + pair.top_grade, CELLS_TRIED
    for count in np.unique(missing).tolist():
        ways = len(grades) ** count
        alike = rows[missing == count][: room // (ways * width)]
        if ways * width > CELLS_AT_ONCE or not len(alike):
            break
        room -= len(alike) * ways * width
        labellings = grades[np.indices([len(grades)] * count).reshape(count, ways).T]
        at_once = CELLS_AT_ONCE // (ways * width)
        for part in np.split(alike, range(at_once, len(alike), at_once)):
            differences = _differences(pair, measure, part, labellings)
            bounds[:, part] = differences.min(axis=0), differences.max(axis=0)
    return bounds


def _differences(pair: Pair, measure: Measure, rows: np.ndarray, labellings: np.ndarray) -> np.ndarray:
    """(labellings, rows)."""
    added = (labellings[:, :, None] == np.arange(pair.top_grade + 1)).sum(axis=1)
    counts = (added[:, None] + pair.grade_counts[rows]).reshape(-1, pair.top_grade + 1)
    every, scores = np.tile(rows, len(labellings)), []
    for side in (BASELINE, CANDIDATE):
        given = labellings[:, pair.missing_label[side, rows]]
        labels = np.where(pair.unjudged[side, rows], given, pair.labels[side, rows])
        scores.append(pair.scores(measure, labels.reshape(len(every), -1), counts, every))
    return (scores[CANDIDATE] - scores[BASELINE]).reshape(len(labellings), len(rows))
