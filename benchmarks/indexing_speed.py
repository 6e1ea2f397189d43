"""Ingest and indexing.

Every time is the median of five whole processes, start-up included, with the bytecode compiled as after an
install.

The first table adds Corel-1k to an empty data folder with `relevue ingest`, which also creates the
database, and indexes it with `relevue index`. The yardstick is one process that opens each file with Pillow
and decodes it to RGB.

The second runs `relevue index` confined to one core and to two, on 4,000 images (Corel-1k and UKBench, each
under two names) and on Corel-1k alone, where start-up is a larger part. "Start-up"
is a second `index`, which finds nothing to do: loading Python, Django, NumPy and OpenCV takes one core.
"""

import os
import shutil
import statistics
import sys
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.harness import DATA, RELEVUE, compile_product, publish, table, whole_process
from benchmarks.site import Site

ROUNDS = 5
COREL = DATA / "corel1k"
DECODE = """
import pathlib, sys
from PIL import Image
for path in pathlib.Path(sys.argv[1]).rglob("*.jpg"):
    Image.open(path).convert("RGB")
"""


def seconds(site: Site, *words: object) -> float:
    return whole_process([*RELEVUE, *words], site.env).seconds


def against_decoding(scratch: Path) -> str:
    rounds = []
    for number in range(ROUNDS):
        site = Site(scratch / f"round-{number}")
        decode = whole_process([sys.executable, "-c", DECODE, COREL]).seconds
        rounds.append((decode, seconds(site, "ingest", "corel", COREL), seconds(site, "index", "corel")))
    decode, ingest, index = map(statistics.median, zip(*rounds, strict=True))
    rows = [
        ("Pillow decodes", f"{decode:.2f} s", ""),
        ("`ingest`", f"{ingest:.2f} s", ""),
        ("`index`", f"{index:.2f} s", ""),
        ("Both, against decoding", f"{(ingest + index) / decode:.1f}×", "≤ 5×"),
    ]
    return table(["Corel-1k", "Measured", "Target"], rows)


def on_one_core_and_two(scratch: Path, name: str, folder: Path) -> list[str]:
    ingested = Site(scratch / f"{name}-ingested")
    ingested.run("ingest", "images", folder)
    cores, rounds = sorted(os.sched_getaffinity(0)), []
    for number, count in product(range(ROUNDS), (1, 2)):
        site = Site(scratch / f"{name}-{number}-{count}")
        shutil.copytree(ingested.data, site.data)
        os.sync()  # or the index's own writes would wait for the copy's
        os.sched_setaffinity(0, cores[:count])
        rounds.append(seconds(site, "index", "images"))
    os.sched_setaffinity(0, cores)
    times = statistics.median(rounds[::2]), statistics.median(rounds[1::2])
    shown = (f"{time:.2f} s" for time in (seconds(site, "index", "images"), *times))
    return [name, *shown, f"{times[0] / times[1]:.2f}×", "≥ 1.7×"]


def main() -> None:
    compile_product()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for copy in range(2):
            for name in ("corel1k", "ukbench"):
                shutil.copytree(DATA / name, scratch / "mixed" / f"{name}-{copy}", copy_function=os.symlink)
        first = against_decoding(scratch)
        sets = {"4,000 images": scratch / "mixed", "Corel-1k": COREL}
        rows = [on_one_core_and_two(scratch, name, images) for name, images in sets.items()]
    header = ["`index`", "Start-up", "One core", "Two cores", "Speed-up", "Target"]
    publish(__file__, __doc__, first, table(header, rows))


if __name__ == "__main__":
    main()
