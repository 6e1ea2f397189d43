"""A busy lab.

For {} seconds on loopback, 100 assessors each mark one image a second and fetch pages as they go, while 20
Results pages poll and reload as a browser does, and ingests of 1,000 files follow one another. The study is
Corel-1k with 10 topics of 12 queries and 3 runs. Then 8 assessors save as fast as they can for 10 seconds.
The load comes from the same machine, and so takes its share of the cores. A dashboard's delay is the time
between two reloads that bring it something new. With thumbnails, each assessor also fetches one for each
mark, and the server makes each of the 1,000 when it is first asked for.
"""

import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, pairwise
from pathlib import Path

from benchmarks.corel_study import METHODS, corel_site
from benchmarks.harness import DATA, publish, table
from benchmarks.visitor import Refused, Visitor, enrol, stored_keys

SECONDS = int(sys.argv[1]) if sys.argv[1:] else 120
FLAT_OUT_SECONDS = 10
TOPICS = 10
POLL_SECONDS = 0.7


class Load:
    def __init__(self, thumbnails: bool) -> None:
        self.thumbnails = thumbnails
        self.ends = time.monotonic() + SECONDS
        self.keys: list[str] = []
        self.errors: list[str] = []
        self.times: dict[str, list[float]] = defaultdict(list)
        self.ingests = 0

    def repeat(self, step: Callable[[], None], delay: float) -> None:
        time.sleep(delay)
        while time.monotonic() < self.ends:
            try:
                step()
            except Refused as error:
                self.errors.append(str(error))
                time.sleep(1)

    def judge_a_page(self, assessor: Visitor, topic: int) -> None:
        for tile in assessor.tiles(1, topic):
            if (start := time.monotonic()) < self.ends:
                self.keys.append(assessor.mark(tile, "relevant" if tile[0] < "5" else "not_relevant"))
                self.times["save"].append(time.monotonic() - start)
                if self.thumbnails:
                    assessor.get(f"/judge/tiles/{tile}/thumb.jpg")
                time.sleep(max(0, start + 1 - time.monotonic()))

    def watch(self, researcher: Visitor) -> None:
        revision, reloads = "", []
        while time.monotonic() < self.ends:
            if researcher.get(f"/studies/1/revision?since={revision}"):
                page = researcher.request("GET", "/studies/1/results/", **{"X-Live": "1"}).decode()
                if page and revision != (revision := re.findall(r'data-revision="([^"]*)"', page)[0]):
                    reloads.append(time.monotonic())
            time.sleep(POLL_SECONDS)
        self.times["dashboard"] += [later - earlier for earlier, later in pairwise(reloads)]

    def ingest(self, owner: Visitor, folders: list[Path]) -> None:
        self.ingests += 1
        owner.submit("/collections/", name=f"load {self.ingests}")
        collection = f"/collections/{self.ingests + 1}"
        owner.submit(f"{collection}/folder", path=folders[self.ingests % len(folders)])
        while b'"badge done"' not in owner.get(f"{collection}/") and time.monotonic() < self.ends:
            time.sleep(1)

    def milliseconds(self, name: str) -> str:
        times = self.times[name]
        return (
            f"{statistics.median(times) * 1000:,.0f} / {statistics.quantiles(times, n=20)[-1] * 1000:,.0f} ms"
        )


def flat_out(assessors: list[Visitor]) -> list[str]:
    ends = time.monotonic() + FLAT_OUT_SECONDS

    def save(number: int) -> list[str]:
        assessor, keys = assessors[number], []
        for topic in range(1, TOPICS + 1):
            while time.monotonic() < ends and (tiles := assessor.tiles(1, topic)):
                keys += [assessor.mark(tile) for tile in tiles if time.monotonic() < ends]
        return keys

    with ThreadPoolExecutor(len(assessors)) as threads:
        return [key for keys in threads.map(save, range(len(assessors))) for key in keys]


def measure(servers: bool, thumbnails: bool) -> list[str]:
    with corel_site(TOPICS, METHODS, 10, servers) as site:
        owner, assessors = Visitor(site, 1, site.session()), enrol(site, 1, 100)
        researchers = enrol(site, 1, 20, "researcher")
        with site:
            load = Load(thumbnails)
            steps = [partial(load.judge_a_page, one, 1 + n % TOPICS) for n, one in enumerate(assessors)]
            steps += [partial(load.watch, researcher) for researcher in researchers]
            steps.append(partial(load.ingest, owner, [DATA / "ukbench", DATA / "corel1k"]))
            with ThreadPoolExecutor(len(steps)) as threads:
                list(threads.map(load.repeat, steps, (0.037 * n for n in count())))
            fast = flat_out(assessors[:8])
        lost = set(load.keys + fast) - set(stored_keys(site))
    print(*load.errors[:5], sep="\n", file=sys.stderr)
    figures = [
        len(load.keys),
        len(load.errors),
        len(lost),
        load.milliseconds("save"),
        load.milliseconds("dashboard"),
    ]
    return [*map(str, figures), str(load.ingests), f"{len(fast) / FLAT_OUT_SECONDS:.0f}"]


def main() -> None:
    targets = {
        "Marks saved": "",
        "Errors": "0",
        "Marks lost": "0",
        "Save, median / p95": "p95 ≤ 100 ms",
        "Dashboard delay, median / p95": "≤ 2 s",
        "Ingests begun": "",
        "Saves a second, flat out": "≥ 150 on SQLite",
    }
    cases = {
        "SQLite": (False, False),
        "PostgreSQL and Redis": (True, False),
        "SQLite, with thumbnails": (False, True),
        "PostgreSQL and Redis, with thumbnails": (True, True),
    }
    rows = zip(targets, *(measure(*case) for case in cases.values()), targets.values(), strict=True)
    publish(__file__, str(__doc__).format(SECONDS), table(["", *cases, "Target"], rows))


if __name__ == "__main__":
    main()
