"""Speed of `relevue evaluate`.

Whole processes, from start to exit, beside a script that uses pytrec_eval and its own readers. Both compute
MAP, P@10, recall@100, nDCG@10, reciprocal rank and bpref, and their means are checked to be equal. The files
are generated: ids of 20 characters, scores with four decimals (so with ties), 1,000 labels a topic for the 40
runs and 10 for the large ones. The two programs take turns, and each time is the shortest of five, or of
two for the largest run. CPU time is that of all threads, the kernel's part included.
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.evaluate_peer import MEASURES
from benchmarks.harness import RELEVUE, ROOT, Process, compile_product, publish, table, whole_process

FILES = Path(tempfile.gettempdir()) / "relevue-evaluate-speed"
DEPTH = 1000


def generate(folder: Path, runs: int, topics: int, labels: int) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)

    def lines(per_topic: int, second: str) -> pl.DataFrame:
        query = np.repeat(np.arange(topics), per_topic)
        number = np.concatenate([random.choice(3 * DEPTH, per_topic, replace=False) for _ in range(topics)])
        name = pl.format(
            "photos/{}.jpg", pl.lit(pl.Series(number + query * 3 * DEPTH)).cast(str).str.zfill(9)
        )
        return pl.DataFrame({"query": query + 100_000}).with_columns(second=pl.lit(second), id=name)

    folder.mkdir(parents=True, exist_ok=True)
    for run in range(runs):
        scores = -np.sort(-random.gamma(2, 2, (topics, DEPTH))).ravel()
        ranks = np.tile(np.arange(1, DEPTH + 1), topics)
        lines(DEPTH, "Q0").with_columns(rank=ranks, score=scores, tag=pl.lit(f"run{run}")).write_csv(
            folder / f"run{run}", separator=" ", include_header=False, float_precision=4
        )
    grades = random.choice([0, 1, 2], topics * labels, p=[0.7, 0.2, 0.1])
    lines(labels, "0").with_columns(label=grades).write_csv(
        folder / "qrels", separator=" ", include_header=False
    )


def race(runs: int, topics: int, labels: int, repeats: int) -> tuple[Process, Process]:
    folder = FILES / f"{runs}x{topics}"
    if not (folder / "qrels").exists():
        # In a process of its own, because the peak memory of a child starts from this one's.
        writer = multiprocessing.Process(target=generate, args=(folder, runs, topics, labels))
        writer.start()
        writer.join()
    files = [folder / "qrels", *(folder / f"run{run}" for run in range(runs))]
    commands = (
        [*RELEVUE, "evaluate", *files, *(f"-m{name}" for name in MEASURES)],
        [sys.executable, ROOT / "benchmarks" / "evaluate_peer.py", *files],
    )
    turns = [[whole_process(command) for command in commands] for _ in range(repeats)]
    ours, theirs = map(shortest, zip(*turns, strict=True))
    if means(ours) != means(theirs):
        raise SystemExit("The two programs disagree.")
    return ours, theirs


def shortest(repeats: Sequence[Process]) -> Process:
    quickest = min(repeats, key=lambda one: one.seconds)
    return replace(quickest, cpu_seconds=min(one.cpu_seconds for one in repeats))


def means(process: Process) -> list[list[str]]:
    return sorted(line.split() for line in process.output.splitlines() if not line.startswith("runid"))


def row(case: str, ours: Process, theirs: Process, target: str) -> list[str]:
    costs = [
        f"{one.seconds:.2f} s, {one.cpu_seconds:.2f} s CPU, {one.megabytes:,.0f} MB" for one in (ours, theirs)
    ]
    ratios = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    return [case, *costs, *(f"{ratio:.1f}×" for ratio in ratios), target]


if __name__ == "__main__":
    compile_product()
    rows = [
        row("40 runs × 50 topics × 1,000", *race(40, 50, 1000, repeats=5), "≥ 2×"),
        row("1 run × 3,000 topics × 1,000", *race(1, 3000, 10, repeats=5), "≥ 3×, in CPU time too"),
        row("1 run × 7,000 topics × 1,000", *race(1, 7000, 10, repeats=2), "≥ 3×, in less memory"),
    ]
    header = ["Case", "Relevue", "pytrec_eval", "Faster by", "In CPU time", "Target"]
    publish(__file__, __doc__, table(header, rows))
