"""A pair from qrels and two run files."""

import numpy as np
import polars as pl

from judging.evaluation.conditions import Conditions
from judging.evaluation.measures import Measure
from judging.evaluation.paired.pair import Pair, reach
from judging.evaluation.rankings import NOTHING, UNPOOLED
from judging.evaluation.trec import DEFAULT_DEPTH, Qrels, Run


def pair_of(
    qrels: Qrels,
    runs: tuple[Run, Run],
    measure: Measure,
    conditions: Conditions | None = None,
    level: int = 1,
    complete: bool = False,
) -> Pair:
    """The queries are those of the qrels. If they are `complete`, what they do not list is not relevant."""
    count = len(qrels.queries)
    rows = pl.DataFrame({"query": qrels.queries, "row": np.arange(count)})
    given = qrels.labels.select("query", "id", "label").join(rows, on="query")
    longest = max(length for run in runs for length in run.lengths.values())
    ranks = reach(measure, min(conditions.depth, longest) if conditions else longest)
    results = (
        pl.concat(
            qrels.results_of(run).select("query", "id", "rank", side=side).filter(pl.col("rank") <= ranks)
            for side, run in enumerate(runs)
        )
        .join(rows, on="query")
        .join(given.drop("query"), on=["row", "id"], how="left")
    )
    places = results["side"].to_numpy(), results["row"].to_numpy(), results["rank"].to_numpy() - 1
    images, labels = np.zeros((2, count, ranks), np.int64), np.full((2, count, ranks), NOTHING, np.int16)
    images[places] = results["id"].rank("dense").to_numpy()
    labels[places] = results["label"].fill_null(UNPOOLED).to_numpy()
    judged = given.filter(pl.col("label") >= 0)
    grades = judged["label"].to_numpy()
    counts = np.zeros((count, max(grades.max(initial=1), level) + 1), np.int64)
    np.add.at(counts, (judged["row"].to_numpy(), grades), 1)
    pair = Pair(
        images,
        labels,
        counts,
        np.arange(count),
        np.ones(count, bool),
        conditions.own_left_out if conditions else np.zeros(count, bool),
        conditions.depth if conditions else DEFAULT_DEPTH,
        level,
    )
    return pair.completed(labels == UNPOOLED) if complete else pair
