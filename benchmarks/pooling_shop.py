"""Pooling typed queries, with and without the built-in guesses.

`shop` has 200 typed queries, each a topic. The runs are a real Meilisearch that searches each choice of
title, type, colour and gender. `assisted` judges a share of the depth-10 pool, with the set's rule-made
grades answering, and its nDCG@10 is compared with nDCG@10 on the whole pool. SigLIP guesses from a query's
words and a product's 60 × 80 photo. Tau, bias and coverage are as in [pooling_quality](pooling_quality.md).
"""

import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import labelled_sets
from benchmarks.harness import DATA, publish, table
from benchmarks.meilisearch import Meilisearch
from benchmarks.pooling_pictures import seen
from benchmarks.pooling_quality import FIRST_SEED
from judging.evaluation.likeness import guess_chances
from judging.evaluation.measures import measure
from judging.evaluation.pooling import looks
from judging.evaluation.pooling.curves import Curves, trace
from judging.evaluation.pooling.files import topics_of
from judging.evaluation.pooling.pool import Pool
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.evaluation.pooling.targets import target_of
from judging.evaluation.trec import Run, read_qrels, read_run
from retrieval.engine import descriptors

FIELDS = ("title", "type", "colour", "gender")
DEPTH, TOP_GRADE = 10, 3
SHARES = (0.025, 0.05, 0.1, 0.2, 0.4)


def rows_of(name: str) -> list[dict[str, str]]:
    with (DATA / "shop" / name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def searches(folder: Path, texts: dict[str, str]) -> Iterator[Run]:
    with Meilisearch(folder / "meilisearch") as engine:
        for fields in (some for size in range(1, len(FIELDS) + 1) for some in combinations(FIELDS, size)):
            name = "-".join(fields)
            engine.index(name, rows_of("catalogue.csv"), searchableAttributes=fields, stopWords=["for"])
            with (folder / name).open("w") as file:
                for query, text in texts.items():
                    hits = engine.call("POST", f"/indexes/{name}/search", {"q": text, "limit": DEPTH})["hits"]
                    file.writelines(
                        f"{query} Q0 {hit['id']} {n} {-n} {name}\n" for n, hit in enumerate(hits, 1)
                    )
            if (folder / name).stat().st_size:
                yield read_run(folder / name)


def main(seeds: int = 10) -> None:
    texts, qrels = (
        {row["id"]: row["text"] for row in rows_of("queries.csv")},
        read_qrels(DATA / "shop/qrels.txt"),
    )
    with TemporaryDirectory() as folder:
        runs = list(searches(Path(folder), texts))
    topics, target = topics_of(qrels, runs, DEPTH), target_of(measure("nDCG@10"), TOP_GRADE)
    encode = descriptors.get("siglip").encode_text
    assert target and encode
    places = {path.stem: at for at, path in enumerate(labelled_sets.paths("shop"))}

    def guessed(pool: Pool, names: list[str], text: str) -> Pool:
        pooled = {name: rows[[places[one] for one in names]] for name, rows in seen("shop").items()}
        guesses = guess_chances(pooled, {}, encode([text], {}))
        return replace(pool, guesses=guesses, looks=looks.describe(pooled.values(), pool.size))

    pairs = zip(topics, qrels.queries, strict=True)
    cases = {
        "none": [topic.pool for topic in topics],
        "built-in": [guessed(topic.pool, topic.names, texts[query]) for topic, query in pairs],
    }
    rows, truth = [], [topic.truth for topic in topics]
    for name, pools in cases.items():
        numbers = (FIRST_SEED + np.arange(seeds)).tolist()
        one = Curves.mean(
            [trace(STRATEGIES["assisted"], pools, truth, SHARES, n, target=target) for n in numbers]
        )
        for at, share in enumerate(SHARES):
            rates = (f"{rate[at]:.0%}" for rate in (one.coverage, one.stopped, one.stopped_wrongly))
            rows.append(
                [
                    name,
                    f"{share:.1%}",
                    f"{one.tau[at]:.3f}",
                    f"{one.bias[at]:+.3f}",
                    f"{one.width[at]:.3f}",
                    *rates,
                ]
            )
    publish(
        __file__,
        __doc__,
        f"{len(runs)} runs find anything, and pool {sum(map(len, truth)):,} pairs. "
        f"Each figure is the mean of {seeds} replays.",
        table(["Guesses", "Judged", "Tau", "Bias", "Width", "Coverage", "Verdict", "Wrong verdict"], rows),
    )


if __name__ == "__main__":
    main()
