"""Pooling with a model's guesses: the verdict from 5% of the judgments.

`assisted` judges a share of the depth-10 pool of TREC Deep Learning, with NIST's grades answering, and its
nDCG@10 is compared with nDCG@10 on the whole pool. Tau, bias and coverage are as in
[pooling_quality](pooling_quality.md). The guesses are GPT-4o's and Llama 3.2's published labels; GPT-4o's
shuffled within each topic; and GPT-4o's with the top grade for every result of one run, a different one in
each replay. A stop is wrong if the verdict at any look, up to 40% of the pool, is untrue.

The defaults were chosen on 2019 with seeds below 100. The seeds here start at 200, and 2020 was not used.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.harness import DATA, publish, table
from judging.evaluation.measures import measure
from judging.evaluation.pooling.curves import Curves, share_needed, trace
from judging.evaluation.pooling.files import Topic, topics_of
from judging.evaluation.pooling.pool import Pool
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.evaluation.pooling.targets import target_of
from judging.evaluation.trec import Run, read_qrels, read_run

DEPTH, TOP_GRADE, FIRST_SEED = 10, 3, 200
YEARS = {"dl19": "2019", "dl20": "2020"}
FILES = {"Llama": "llama3.2-binary.txt", "GPT-4o": "gpt-4o-umbrela.txt"}
GUESSES = ("none", "GPT-4o", "Llama", "shuffled", "flattering")
SHARES = (0.01, 0.025, 0.05, 0.1, 0.2, 0.4)
OTHER_MEASURES = ("P(rel=2)@10", "R(rel=2)@10", "Success(rel=2)@1", "RR(rel=2)", "AP(rel=2)")


@cache
def _runs(year: str) -> list[Run]:
    return [read_run(path, order="score") for path in sorted((DATA / "trec-dl" / year / "runs").iterdir())]


@cache
def _topics(year: str, file: str) -> list[Topic]:
    folder = DATA / "trec-dl" / year
    guesses = read_qrels(folder / "model-labels" / file)
    return topics_of(read_qrels(folder / "qrels.txt"), _runs(year), DEPTH, guesses=guesses)


def _guessed(pool: Pool, guesses: str, seed: int, rng: np.random.Generator) -> Pool:
    assert pool.guesses is not None
    flattered = pool.exposure[seed * 7 % len(pool.rankings)] > 0
    changed = {
        "none": None,
        "shuffled": rng.permutation(pool.guesses),
        "flattering": np.where(flattered, TOP_GRADE, pool.guesses),
    }
    return replace(pool, guesses=changed.get(guesses, pool.guesses))


def replays(
    year: str, guesses: str, seeds: range, shares: Sequence[float] = SHARES, name: str = "nDCG@10"
) -> Curves:
    topics, target = _topics(year, FILES.get(guesses, FILES["GPT-4o"])), target_of(measure(name), TOP_GRADE)
    assert target

    def one(seed: int) -> Curves:
        rng, truth = np.random.default_rng([seed, 1]), [topic.truth for topic in topics]
        pools = [_guessed(topic.pool, guesses, seed, rng) for topic in topics]
        return trace(STRATEGIES["assisted"], pools, truth, shares, seed, target=target)

    return Curves.mean([one(seed) for seed in seeds])


def targets(found: dict[str, Curves], curves: dict[str, Curves]) -> Iterator[tuple[str, str, str]]:
    none, good = found["none"], found["GPT-4o"]
    yield "GPT-4o, 5% judged: tau", "≥ 0.9", f"{good.tau[0]:.3f}"
    yield "GPT-4o, 5% judged: bias", "within ±0.015", f"{good.bias[0]:+.3f}"
    yield "GPT-4o, 5% judged: coverage", "≥ 90%", f"{good.coverage[0]:.1%}"
    yield "GPT-4o, 5% judged: width over that without", "≤ 0.8", f"{good.width[0] / none.width[0]:.2f}"
    needed = [share_needed(SHARES, one.tau) for one in (curves["GPT-4o"], curves["none"])]
    shares = " against ".join(f"{share:.1%}" if share else f"over {SHARES[-1]:.0%}" for share in needed)
    ratio = (needed[0] or np.nan) / (needed[1] or SHARES[-1])
    yield "GPT-4o: judgments for a tau of 0.9, over those without", "≤ 0.2", f"{ratio:.2f} ({shares})"
    for name in GUESSES[2:]:
        one = found[name]
        yield f"{name}, 5% judged: coverage", "≥ 90%", f"{one.coverage[0]:.1%}"
        yield (
            f"{name}, 5% judged: tau minus that without",
            "≥ −0.02",
            f"{one.tau[0] - none.tau[0]:+.3f}",
        )
        yield f"{name}: wrong stops", "≤ 5%", f"{curves[name].stopped_wrongly[-1]:.0%}"


def figures(one: Curves, at: int) -> list[str]:
    shares = (f"{share[at]:.0%}" for share in (one.coverage, one.topic_coverage, one.stopped))
    return [f"{one.tau[at]:.3f}", f"{one.bias[at]:+.3f}", f"{one.width[at]:.3f}", *shares]


def main(count: int = 20) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    few = seeds[: count // 4 or 1]
    found = {year: {name: replays(year, name, seeds, [0.05]) for name in GUESSES} for year in YEARS}
    curves = {year: {name: replays(year, name, few) for name in GUESSES} for year in YEARS}
    others = {name: replays("dl20", "GPT-4o", few, [0.05], name) for name in OTHER_MEASURES}
    both = zip(*(targets(found[year], curves[year]) for year in YEARS), strict=True)
    columns = ["Tau", "Bias", "Width", "Coverage", "Per-topic coverage", "Verdict"]
    rows = (
        [title, name, f"{share:.1%}", *figures(one, at)]
        for year, title in YEARS.items()
        for name, one in curves[year].items()
        for at, share in enumerate(SHARES)
    )
    publish(
        __file__,
        __doc__,
        f"Targets at 5% are means of {count} replays, and all other figures of {len(few)}. "
        f"The first look is at {SHARES[0]:.0%}. For more replays, give their number as an argument.",
        table(["Measure", "Target", *YEARS.values()], ([*first, second[-1]] for first, second in both)),
        "## As judging goes on",
        table(["Year", "Guesses", "Judged", *columns], rows),
        "## Other measures on 2020, with GPT-4o's guesses and 5% judged",
        table(["Measure", *columns], ([key, *figures(one, 0)] for key, one in others.items())),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
