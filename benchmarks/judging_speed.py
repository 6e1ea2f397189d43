"""Judging and runs.

All over HTTP against `relevue serve` with SQLite and the embedded broker, on Corel-1k with 6 topics of 12
queries at depth 34. Saves alternate with bare authenticated one-row writes on the same server, and the
medians are compared. The runs are timed from the click until their jobs have ended, on workers that have
not searched before. The 50 assessors then judge a pool that wants 3 verdicts an image, each pausing 2 s on
a page, and the database is checked afterwards.
"""

import sqlite3
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corel_study import METHODS, corel_site
from benchmarks.harness import median_seconds, publish, table
from benchmarks.site import Site, eventually
from benchmarks.visitor import Visitor, enrol, stored_keys

Row = tuple[str, str, str]
TOPICS = 6
SECONDS_ON_A_PAGE = 2


def count(site: Site, query: str) -> int:
    with closing(sqlite3.connect(site.data / "relevue.sqlite3", 30)) as database:
        return database.execute(f"SELECT count(*) FROM {query}").fetchone()[0]


def start_up() -> Row:
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        with Site(Path(folder) / "site", demo=True):
            return (
                "`serve --demo` healthy, on an empty data folder",
                f"{time.perf_counter() - start:.1f} s",
                "≤ 20 s",
            )


def runs(site: Site, owner: Visitor) -> Row:
    owner.get("/studies/1/runs/")
    start = time.perf_counter()
    owner.submit("/studies/1/runs/", methods=METHODS)
    eventually(
        lambda: count(site, "judging_run r JOIN retrieval_job j ON j.id = job_id WHERE state = 'done'") == 3,
        pause=0.02,
    )
    return "216 searches queued, run and pooled", f"{time.perf_counter() - start:.2f} s", "≤ 2 s"


def team(site: Site, assessors: list[Visitor], before: set[str]) -> list[Row]:
    waits: list[float] = []

    def judge(number: int) -> list[str]:
        assessor, keys = assessors[number], []
        time.sleep(SECONDS_ON_A_PAGE * number / len(assessors))
        for topic in range(1, TOPICS + 1):
            while True:
                start = time.perf_counter()
                tiles = assessor.tiles(1, topic)
                waits.append(time.perf_counter() - start)
                time.sleep(SECONDS_ON_A_PAGE)
                if not tiles:
                    break
                keys += assessor.mark_all(tiles, "not_relevant")
        return keys

    with ThreadPoolExecutor(len(assessors)) as threads:
        sent = [key for keys in threads.map(judge, range(len(assessors))) for key in keys]
    lost_or_doubled = (
        len((before | set(sent)) ^ set(stored := stored_keys(site))) + len(stored) - len(set(stored))
    )
    wrong = count(
        site, "judging_poolitem i WHERE (SELECT count(*) FROM judging_judgment WHERE item_id = i.id) <> 3"
    )
    median, p95 = statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
    return [
        (
            "50 assessors at once: the next page",
            f"median {median * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms",
            "≤ 100 ms",
        ),
        (f"Of their {len(sent):,} judgments, lost or doubled", str(lost_or_doubled), "0"),
        ("Images with more or fewer verdicts than wanted", str(wrong), "0"),
    ]


def saving(assessor: Visitor, tiles: list[str]) -> Row:
    bare, saves = [], []
    for tile in tiles:
        bare.append(median_seconds(lambda: assessor.post("/bare", {"name": uuid.uuid4().hex}), 1))
        saves.append(median_seconds(lambda: assessor.mark(tile), 1))  # noqa: B023 (called at once)
    floor, save = statistics.median(bare) * 1000, statistics.median(saves) * 1000
    return (
        "Saving a judgment, against a bare write",
        f"{save / floor:.2f}× ({save:.2f} ms, {floor:.2f} ms)",
        "≤ 3×",
    )


def main() -> None:
    rows = [start_up()]
    with corel_site(TOPICS, [], 3, env={"DJANGO_SETTINGS_MODULE": "benchmarks.bare_site"}) as site:
        owner, (lone, *assessors) = Visitor(site, 1, site.session()), enrol(site, 1, 51)
        with site:
            rows.append(runs(site, owner))
            pages = [lone.tiles(1, topic) for topic in range(1, TOPICS + 1)]
            rows.append(saving(lone, [tile for page in pages for tile in page]))
            before = set(stored_keys(site))
            rows += team(site, assessors, before)
    publish(__file__, __doc__, table(["", "Measured", "Target"], rows))


if __name__ == "__main__":
    main()
