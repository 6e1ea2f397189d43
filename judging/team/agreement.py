"""How far a study's assessors agree, and whether it matters for the order of the runs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judging.evaluation import agreement
from judging.evaluation.measures import Measure
from judging.evaluation.pooling.replay import kendall_tau
from judging.scoring.run_sets import RunSet
from judging.scoring.scorecards import Scorecard
from judging.studies.models import LabelRule
from judging.team.votes import SILENT, Grades, Numbers, Votes, names_of


@dataclass(frozen=True)
class Agreement:
    name: str
    images: int
    kappa: float
    alpha: float
    positive: float


def _figures(overlap: agreement.Overlap, votes: Votes) -> np.ndarray:
    """(groups, 4), as in an Agreement."""
    positive = overlap.positive_agreement(votes.study.threshold)
    return np.column_stack([overlap.items, overlap.fleiss_kappa(), overlap.krippendorff_alpha(), positive])


def row_of(name: str, figures: np.ndarray) -> Agreement:
    return Agreement(name, int(figures[0]), *figures[1:].tolist())


def overall(votes: Votes) -> Agreement:
    """The kappa is Fleiss'."""
    figures = _figures(agreement.Overlap.of(votes.overlapping.counts()[1]), votes)
    return row_of(f"All {votes.study.topics_word}", figures[0])


def by_topic(votes: Votes) -> tuple[Numbers, np.ndarray]:
    """The ids of the topics that have overlap, and the figures of each for `row_of`. The kappa is Fleiss'."""
    cases, counts = votes.overlapping.counts()
    topic_ids, groups = np.unique(votes.topics[cases], return_inverse=True)
    return topic_ids, _figures(agreement.Overlap.of(counts, groups), votes)[: len(topic_ids)]


def by_pair(votes: Votes) -> list[Agreement]:
    """Least agreement first. The kappa is Cohen's."""
    judges, grades = len(votes.judges), len(votes.study.scale)
    tables = _tables(votes.overlapping).reshape(judges, grades, judges, grades).transpose(0, 2, 1, 3)
    firsts, seconds = np.nonzero(np.triu(tables.any(axis=(2, 3))))
    tables = tables[firsts, seconds]
    figures = _figures(agreement.Overlap.of_pairs(tables), votes)[: len(tables)]
    figures[:, 1] = agreement.cohen_kappas(tables)
    names = names_of(set(votes.judges))
    pairs = [
        row_of(" and ".join(sorted([names[votes.judges[first]], names[votes.judges[second]]])), row)
        for first, second, row in zip(firsts, seconds, figures, strict=True)
    ]
    return sorted(pairs, key=lambda row: (2 if row.kappa != row.kappa else row.kappa, row.name))


def _tables(votes: Votes) -> Numbers:
    """For each judge and grade, and each other judge and grade: the number of cases."""
    size, voice = (
        len(votes.judges) * len(votes.study.scale),
        votes.judge * len(votes.study.scale) + votes.said,
    )
    tables, at, step = np.zeros(size * size, np.int64), np.arange(len(voice)), 0
    while len(at := at[at + (step := step + 1) < len(voice)]):
        at = at[votes.case[at] == votes.case[at + step]]
        tables += np.bincount(voice[at] * size + voice[at + step], minlength=len(tables))
    return tables.reshape(size, size) + tables.reshape(size, size).T


@dataclass(frozen=True)
class Viewpoint:
    name: str
    changed: int
    """Labels that differ from the study's."""
    leader: str
    same_leader: bool
    tau: float
    scores: list[float]


def viewpoints(run_set: RunSet, votes: Votes, measure: Measure) -> list[Viewpoint]:
    """The scores with one assessor's verdicts in place of the study's labels, wherever they gave one."""
    official = run_set.overall(measure)
    if len(run_set.runs) < 2 or np.isnan(official).any():
        return []

    def viewpoint(name: str, changed: int, scores: np.ndarray) -> Viewpoint:
        same_leader = bool(np.isclose(scores[official.argmax()], scores.max()))
        leader, tau = run_set.runs[scores.argmax()].name, kendall_tau(official, scores)
        return Viewpoint(name, changed, leader, same_leader, tau, scores.tolist())

    rows = [viewpoint("The study's labels", 0, official)]
    for name, cases, grades in _alternatives(votes):
        other, changed = run_set.with_grades(votes.topics[cases], votes.images[cases], grades)
        rows.append(viewpoint(name, changed, other.overall(measure) if changed else official))
    return rows


def _alternatives(votes: Votes) -> Iterator[tuple[str, Numbers, Grades]]:
    plain = "Relevant if any says so", "Relevant only if all say so"
    titles = ("The highest grade given", "The lowest grade given") if votes.study.is_graded else plain
    for title, rule in zip(titles, (LabelRule.ANY, LabelRule.ALL), strict=True):
        grades = votes.by_rule(rule)
        yield title, np.flatnonzero(grades != SILENT), grades[grades != SILENT]
    counted, names = votes.counted, names_of(set(votes.judges))
    for at in sorted(np.unique(counted.judge).tolist(), key=lambda at: names[votes.judges[at]]):
        yield names[votes.judges[at]], counted.case[counted.judge == at], counted.said[counted.judge == at]


def leads_as_labelled(scorecard: Scorecard) -> bool:
    """Viewpoints score the labels so far, so they name leaders only if those give the study's own winner."""
    return bool(scorecard.comparison and scorecard.comparison.winner == scorecard.on_labels.argmax())
