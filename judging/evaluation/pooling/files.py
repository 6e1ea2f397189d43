"""Pools and their complete labels, from TREC qrels and runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from judging.evaluation.trec import Qrels, Run

from .pool import Integers, Pool


@dataclass(frozen=True)
class Topic:
    pool: Pool
    truth: Integers
    """Grades."""
    names: list[str]
    """The id in the files of each image of the pool."""


def topics_of(
    qrels: Qrels, runs: Sequence[Run], depth: int, by_folder: bool = False, guesses: Qrels | None = None
) -> list[Topic]:
    """A topic for each query of the qrels, or with `by_folder` for each folder that their ids name."""
    for run in runs:
        qrels.rankings(run)  # refuses a run that answers none of the topics
    groups: dict[str, list[str]] = {}
    for query in qrels.queries:
        groups.setdefault((query.rpartition("/")[0] if by_folder else "") or query, []).append(query)
    places = pl.DataFrame(
        [(query, topic, at) for topic, group in enumerate(groups.values()) for at, query in enumerate(group)],
        ["query", "topic", "place"],
        orient="row",
    )

    def placed(lines: pl.DataFrame) -> pl.DataFrame:
        return lines.with_columns(pl.col("query").cast(pl.String)).join(places, on="query")

    cut = (
        qrels.results_of(run).filter(pl.col("rank") <= depth).with_columns(run=number)
        for number, run in enumerate(runs)
    )
    results = placed(pl.concat(cut))
    for name, given in (("grade", qrels), ("guess", guesses)):
        if given:
            labels = placed(given.labels.filter(pl.col("label") >= 0))
            highest = labels.group_by("topic", "id").agg(pl.col("label").max().alias(name))
            results = results.join(highest, on=["topic", "id"], how="left")
    by_topic = results.partition_by("topic", as_dict=True)
    return [
        _topic(by_topic.get((topic,), results.clear()), len(runs), len(group))
        for topic, group in enumerate(groups.values())
    ]


def _topic(results: pl.DataFrame, runs: int, queries: int) -> Topic:
    names, first, positions = np.unique(results["id"].to_numpy(), return_index=True, return_inverse=True)
    run, place, rank = (results[column].to_numpy() for column in ("run", "place", "rank"))
    rankings = np.full((runs, queries, rank.max(initial=1)), -1)
    rankings[run, place, rank - 1] = positions
    guesses = results["guess"].cast(pl.Float64).to_numpy()[first] if "guess" in results.columns else None
    truth = results["grade"].fill_null(0).to_numpy()[first]
    return Topic(Pool(rankings, len(names), guesses=guesses), truth, names.tolist())
