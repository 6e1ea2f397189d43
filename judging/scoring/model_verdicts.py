"""What models' guesses say by themselves, and how they compare with people's labels."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from judging.evaluation.agreement import cohen_kappa
from judging.evaluation.measures import Measure
from judging.guesses.models import Guesser
from judging.scoring.pool_state import guesses_in
from judging.scoring.run_sets import RunSet, Scores
from judging.scoring.topic_tables import Ids

ROUNDINGS = 8
MOST_TOPICS_CHECKED = 400
DIFFERENCES_SHOWN = 12
LEAST_UNGUESSED = 0.005


def unchecked_scores(run_set: RunSet, guessers: Sequence[Guesser], measure: Measure) -> Scores:
    """(runs, queries) with a guess wherever there is no label. NaN in a topic that has neither."""
    tables = run_set.tables
    guesses = np.hstack(guesses_in(tables, guessers))
    labels = np.concatenate([table.grades_of(table.pool) for table in tables])
    filled = (labels < 0) & ~np.isnan(guesses).all(axis=0)
    topic_ids = np.repeat(run_set.topic_ids, [len(table.pool) for table in tables])[filled]
    image_ids = np.concatenate([table.pool for table in tables])[filled]
    grades = np.nanmean(guesses[:, filled], axis=0, dtype=float)
    # A guess of 0.25 is rounded up a quarter of the time. The seed is fixed, so that the figures stand still.
    turns = ROUNDINGS if (grades % 1).any() else 1
    offsets = np.random.default_rng(0).random(len(grades))
    rounded = (np.floor(grades + (offsets + turn / turns) % 1) for turn in range(turns))
    return np.mean([run_set.with_grades(topic_ids, image_ids, one)[0].scores(measure) for one in rounded], 0)


def _spread(run_set: RunSet, places: Ids) -> RunSet:
    return run_set.part(places[:: math.ceil(len(places) / MOST_TOPICS_CHECKED)])


def unguessed_shares(run_set: RunSet, guessers: Sequence[Guesser]) -> list[tuple[str, float]]:
    """Runs by the share of their results that has neither a label nor a guess, the largest first.

    An unchecked score counts those as not relevant, which is hard on a run that came after the guesses.
    """
    if not (guessers and run_set.runs and run_set.tables):
        return []
    part, (lacking, results) = (
        _spread(run_set, np.arange(len(run_set.tables))),
        np.zeros((2, len(run_set.runs))),
    )
    for table, guesses in zip(part.tables, guesses_in(part.tables, guessers), strict=True):
        unknown = (table.grades_of(table.pool) < 0) & np.isnan(guesses).all(axis=0)
        if not unknown.all():
            images = table.images[part.rows(table)]
            lacking += np.isin(images, table.pool[unknown]).sum(axis=(1, 2))
            results += np.count_nonzero(images, axis=(1, 2))
    shares = lacking / np.maximum(results, 1)
    order = np.argsort(-shares, kind="stable")
    return [(run_set.runs[at].name, float(shares[at])) for at in order if shares[at] >= LEAST_UNGUESSED]


class Check(TypedDict):
    """One model against the labels. Snapshots hold it as JSON."""

    model: str
    compared: int
    same: int
    higher: int
    lower: int
    kappa: float | None
    differences: list[list[int]]
    """The widest, each as topic id, image id, label and guess."""


def checks_of(run_set: RunSet, guessers: Sequence[Guesser]) -> list[Check]:
    """Of many topics, an even spread is compared."""
    places = np.flatnonzero(run_set.counts.judged)
    if not (guessers and len(places)):
        return []
    part = _spread(run_set, places)
    topic_ids = np.repeat(part.topic_ids, [len(table.pool) for table in part.tables])
    image_ids = np.concatenate([table.pool for table in part.tables])
    labels = np.concatenate([table.grades_of(table.pool) for table in part.tables])
    checks = []
    for guesser, guesses in zip(guessers, np.hstack(guesses_in(part.tables, guessers)), strict=True):
        if not len(both := np.flatnonzero((labels >= 0) & ~np.isnan(guesses))):
            continue
        guessed = np.rint(guesses[both]).astype(int)
        rows, off = (
            np.column_stack([topic_ids[both], image_ids[both], labels[both], guessed]),
            guessed - labels[both],
        )
        widest = np.argsort(-np.abs(guesses - labels)[both], kind="stable")
        kappa = cohen_kappa(labels[both], guessed)
        checks.append(
            Check(
                model=guesser.name,
                compared=len(both),
                same=int(np.sum(off == 0)),
                higher=int(np.sum(off > 0)),
                lower=int(np.sum(off < 0)),
                kappa=None if math.isnan(kappa) else kappa,
                differences=rows[widest[off[widest] != 0][:DIFFERENCES_SHOWN]].tolist(),
            )
        )
    return checks
