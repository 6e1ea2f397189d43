"""What the benchmarks share: the data, timing of calls and of whole processes, and the results page."""

import compileall
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("RELEVUE_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
RELEVUE = [sys.executable, str(ROOT / "manage.py")]


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def compile_product() -> None:
    """As an install does. Under PYTHONDONTWRITEBYTECODE, every timed process would compile the source."""
    for package in ("cbir_common", "cbir_site", "judging", "retrieval"):
        compileall.compile_dir(ROOT / package, quiet=1)


@dataclass(frozen=True)
class Process:
    seconds: float
    megabytes: float
    output: str
    cpu_seconds: float


def whole_process(command: Sequence[object], env: Mapping[str, str] | None = None) -> Process:
    """Times and peak memory. The peak starts from the caller's own, so keep the caller small."""
    start = time.perf_counter()
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, text=True, env=os.environ | dict(env or {})
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), child.args, output)
    seconds = time.perf_counter() - start
    return Process(seconds, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(script: str, method: str | None, *sections: str) -> None:
    """Rewrite the script's page in docs/benchmarks. `method` is its docstring: a title, then the method."""
    name = Path(script).stem
    title, _, body = (method or name).strip().partition("\n")
    machine = f"{os.cpu_count()} {platform.machine()} cores with Python {platform.python_version()}"
    parts = [f"# {title.rstrip('.')}", body.strip(), *sections]
    page = "\n\n".join([*parts, f"Measured by `python -m benchmarks.{name}` on {machine}.\n"])
    (ROOT / "docs" / "benchmarks" / f"{name}.md").write_text(page)
    print(page)
