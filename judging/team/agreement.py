"""How far a study's assessors agree, and whether it matters for the order of the runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from judging.evaluation import agreement
from judging.evaluation.measures import measure
from judging.evaluation.pooling.replay import kendall_tau
from judging.scoring.run_sets import RunSet
from judging.scoring.scorecards import Scorecard
from judging.scoring.tables import TopicTable
from judging.studies.models import JudgeKey
from judging.team.votes import SILENT, Votes, names_of

MAP = measure("map")


@dataclass(frozen=True)
class Agreement:
    name: str
    images: int
    kappa: float
    alpha: float
    positive: float

    @classmethod
    def of(cls, name: str, counts: NDArray[np.int64]) -> "Agreement":
        figures = agreement.fleiss_kappa, agreement.krippendorff_alpha, agreement.positive_agreement
        return cls(name, int((counts.sum(axis=1) >= 2).sum()), *(figure(counts) for figure in figures))


def by_topic(votes: Sequence[Votes]) -> tuple[list[Agreement], Agreement]:
    """Each topic that has overlap, and all of them together. The kappa is Fleiss'."""
    counts = [one.counts[one.ordinary] for one in votes]
    rows = [Agreement.of(one.topic.title, table) for one, table in zip(votes, counts, strict=True)]
    overall = Agreement.of("All topics", np.vstack([np.empty((0, 2), np.int64), *counts]))
    return [row for row in rows if row.images], overall


def by_pair(votes: Sequence[Votes]) -> list[Agreement]:
    """Least agreement first. The kappa is Cohen's."""
    names = names_of({judge for one in votes for judge in one.judges})
    place = {judge: at for at, judge in enumerate(sorted(names, key=names.__getitem__))}
    # For two judges and a verdict of each: the number of images.
    tables = np.zeros((len(place), 2, len(place), 2))
    for one in votes:
        rows = [place[judge] for judge in one.judges]
        spoke = (one.said[:, None] == [[0], [1]]) & one.ordinary
        said = spoke.reshape(2 * len(rows), len(one.images)).astype(np.float32)
        tables[np.ix_(rows, [0, 1], rows, [0, 1])] += (said @ said.T).reshape(len(rows), 2, len(rows), 2)
    pairs = []
    for first, second in combinations(place, 2):
        if (table := tables[place[first], :, place[second]].astype(int).ravel()).any():
            verdicts = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], table, axis=1)
            yes = verdicts.sum(axis=0)
            pair = Agreement.of(f"{names[first]} and {names[second]}", np.stack([2 - yes, yes], axis=1))
            pairs.append(replace(pair, kappa=agreement.cohen_kappa(*verdicts)))
    return sorted(pairs, key=lambda row: np.nan_to_num(row.kappa, nan=2))


@dataclass(frozen=True)
class Viewpoint:
    name: str
    changed: int
    """Labels that differ from the study's."""
    leader: str
    same_leader: bool
    tau: float
    scores: list[float]


def viewpoints(run_set: RunSet, votes: Sequence[Votes]) -> list[Viewpoint]:
    """MAP with one assessor's verdicts in place of the study's labels, wherever they gave one."""
    official = run_set.overall(MAP)
    if len(run_set.runs) < 2 or np.isnan(official).any():
        return []
    of_topic = {one.topic.pk: one for one in votes}
    names = names_of({judge for one in votes for judge in one.judges})
    choices: dict[str, Callable[[Votes], NDArray[np.int8]]] = {
        "The study's labels": partial(_said_by, None),
        "Relevant if any says so": partial(_by_rule, False),
        "Relevant only if all say so": partial(_by_rule, True),
        **{name: partial(_said_by, judge) for judge, name in sorted(names.items(), key=lambda pair: pair[1])},
    }

    def rescore(table: TopicTable) -> list[tuple[NDArray[np.float64], int]]:
        swapped = _with_verdicts(table, of_topic[table.topic_id], choices.values())
        return [(replace(run_set, tables=[one]).per_query(MAP)[0], changed) for one, changed in swapped]

    key = "viewpoints", *choices, *(run.pk for run in run_set.runs)
    by_topic = [table.remember(key, partial(rescore, table)) for table in run_set.tables]
    rows = []
    for name, parts in zip(choices, zip(*by_topic, strict=True), strict=True):
        scores = np.nanmean(np.hstack([values for values, _ in parts]), axis=1)
        same_leader = bool(np.isclose(scores[official.argmax()], scores.max()))
        tau = kendall_tau(official, scores)
        changed = sum(count for _, count in parts)
        rows.append(
            Viewpoint(name, changed, run_set.runs[scores.argmax()].name, same_leader, tau, scores.tolist())
        )
    return rows


def leads_as_labelled(scorecard: Scorecard) -> bool:
    """Viewpoints score the labels so far, so they name leaders only if those give the study's own winner."""
    return bool(scorecard.comparison and scorecard.comparison.winner == scorecard.on_labels.argmax())


def _said_by(judge: JudgeKey | None, votes: Votes) -> NDArray[np.int8]:
    if judge is None or judge not in votes.judges:
        return np.full(len(votes.images), SILENT, np.int8)
    return votes.said[votes.judges.index(judge)]


def _by_rule(unanimous: bool, votes: Votes) -> NDArray[np.int8]:
    no, yes = votes.counts.T
    return np.where(no + yes == 0, SILENT, no == 0 if unanimous else yes > 0).astype(np.int8)


def _with_verdicts(
    table: TopicTable, votes: Votes, choices: Iterable[Callable[[Votes], NDArray[np.int8]]]
) -> Iterator[tuple[TopicTable, int]]:
    # An image with neither a label nor a place in the pool may be a training image, and must stay out.
    in_play = np.isin(votes.images, np.concatenate([table.labelled, table.pool]))
    official = table.codes(votes.images)
    for choose in choices:
        verdicts = choose(votes)
        differs = (verdicts != SILENT) & (verdicts != official) & in_play
        if not differs.any():
            yield table, 0
            continue
        images, first = np.unique(np.concatenate([votes.images[differs], table.labelled]), return_index=True)
        relevant = np.concatenate([verdicts[differs] == 1, table.relevant])[first]
        yield replace(table, labelled=images, relevant=relevant), int(differs.sum())
