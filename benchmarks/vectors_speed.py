"""Speed of `relevue evaluate_vectors`.

Whole processes, from start to exit, beside a script that uses pytorch-metric-learning's `AccuracyCalculator`
with `k="max_bin_count"`, its quickest exact setting. Both compute MAP@R, R-precision and P@1 with each row as
a query, and their means are checked to be equal within 0.0001. The vectors are generated: 512 dimensions, of
length 1, in noisy classes of about 100. Each program runs once. CPU time is that of all threads.
"""

import json
import multiprocessing
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import RELEVUE, ROOT, compile_product, publish, table, whole_process
from benchmarks.vectors_peer import NAMES

DIMENSIONS = 512
CLASS_SIZE = 100


def generate(count: int, vectors_file: Path, classes_file: Path) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    classes = random.integers(count // CLASS_SIZE, size=count)
    vectors = random.standard_normal((count // CLASS_SIZE, DIMENSIONS), np.float32)[classes]
    vectors += 2.5 * random.standard_normal(vectors.shape, np.float32)
    np.save(vectors_file, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    np.save(classes_file, classes)


def race(count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "vectors.npy"), Path(folder, "classes.npy")
        # In a process of its own, because the peak memory of a child starts from this one's.
        writer = multiprocessing.Process(target=generate, args=(count, *files))
        writer.start()
        writer.join()
        ours = whole_process([*RELEVUE, "evaluate_vectors", *files, "--json", *(f"-m{one}" for one in NAMES)])
        theirs = whole_process([sys.executable, ROOT / "benchmarks" / "vectors_peer.py", *files])
    mine, peers = (json.loads(one.output)["mean"] for one in (ours, theirs))
    if (gap := max(abs(mine[name] - peers[name]) for name in NAMES)) > 1e-4:
        raise SystemExit(f"The two programs disagree: {mine} and {peers}.")
    return [
        f"{count:,} × {DIMENSIONS}",
        *(
            f"{one.seconds:.1f} s, {one.cpu_seconds:.1f} s CPU, {one.megabytes:,.0f} MB"
            for one in (ours, theirs)
        ),
        f"{theirs.seconds / ours.seconds:.1f}×",
        f"{theirs.cpu_seconds / ours.cpu_seconds:.1f}×",
        f"{mine['MAP@R']:.4f}",
        f"{gap:.0e}",
    ]


def kernel() -> str:
    """Nearly all the time is in NumPy's matrix product, whose speed depends on this."""
    command = [sys.executable, "-m", "threadpoolctl", "-i", "numpy"]
    return ", ".join(
        one.get("architecture", one["internal_api"]) for one in json.loads(whole_process(command).output)
    )


def import_seconds() -> float:
    script = "import time; start = time.perf_counter(); import relevue; print(time.perf_counter() - start)"
    return float(whole_process([sys.executable, "-c", script], {"PYTHONPATH": str(ROOT)}).output)


if __name__ == "__main__":
    compile_product()
    header = ["Vectors", "Relevue", "AccuracyCalculator", "Faster by", "In CPU time", "MAP@R", "Largest gap"]
    publish(
        __file__,
        __doc__,
        table(header, [race(30_000), race(60_000)]),
        f"The target is 2.5× as fast, in at most 1 GB. NumPy's BLAS ran its {kernel()} kernel.",
        f"`import relevue` takes {import_seconds() * 1000:.0f} ms; the target is 100 ms. "
        "NumPy and Polars are loaded when a function is first used.",
    )
