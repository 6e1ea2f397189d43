"""Memory of an idle `serve`.

The proportional set size (PSS) of all its processes, ten seconds after it first answers on an existing, empty
SQLite site. PSS splits each shared page among those who share it, so the sum counts no page twice. The first
job adds a folder of one picture, and is timed from the request until the page says so.

To compare with another release, name a checkout of it: `python -m benchmarks.idle_memory FOLDER`. Both then
run with the same installed libraries.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.harness import ROOT, publish, table
from benchmarks.site import Site, eventually
from benchmarks.visitor import Visitor

IDLE_SECONDS = 10


def family(pid: int) -> list[int]:
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    return [pid, *(member for child in children for member in family(int(child)))]


def megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def measure() -> None:
    """Of the checkout whose `benchmarks` package is imported."""
    with tempfile.TemporaryDirectory() as folder:
        pictures = Path(folder, "pictures")
        pictures.mkdir()
        Image.new("RGB", (64, 64), "teal").save(pictures / "teal.png")
        site = Site(Path(folder, "site"))
        owner = Visitor(site, 1, site.session())
        with site:
            time.sleep(IDLE_SECONDS)
            sizes = [megabytes(pid) for pid in family(site.process.pid)]
            owner.submit("/collections/", name="first")
            start = time.perf_counter()
            owner.submit("/collections/1/folder", path=pictures)
            eventually(lambda: b"1 added" in owner.get("/collections/1/"), pause=0.05)
            print(len(sizes), sum(sizes), time.perf_counter() - start)


def measured(checkout: Path) -> list[float]:
    code = f"import runpy; runpy.run_path({__file__!r})['measure']()"
    command = ["env", f"PYTHONPATH={checkout}", sys.executable, "-c", code]
    return list(map(float, subprocess.check_output(command, cwd=checkout).split()))


def main() -> None:
    checkouts = {"This release": ROOT}
    if sys.argv[1:]:
        checkouts["The release before"] = Path(sys.argv[1]).resolve()
    results = {name: measured(checkout) for name, checkout in checkouts.items()}
    rows = [
        (name, f"{processes:.0f}", f"{size:,.0f} MB", f"{first_job:.1f} s")
        for name, (processes, size, first_job) in results.items()
    ]
    sizes = [size for _, size, _ in results.values()]
    shares = [f"It holds {sizes[0] / other:.0%} of what it held. The target is half." for other in sizes[1:]]
    publish(__file__, __doc__, table(["", "Processes", "PSS", "First job"], rows), *shares)


if __name__ == "__main__":
    main()
