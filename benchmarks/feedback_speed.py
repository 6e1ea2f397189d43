"""Feedback on 100,000 images.

The whole Search page is fetched from a real `relevue serve` over loopback, with `classic` indexes of
synthetic vectors. Each case asks with 20 images after 4 for warming up. Its marks are the first results,
half of them relevant. The six categories have profiles learned from their judged pools.

Then one assessor saves a judgment every 20 ms, first while nothing else runs, and then while the profiles are
being learned again and the “What matters” analysis is running.
"""

import re
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import median_seconds, publish, table
from benchmarks.large_collection import add_large_collection
from benchmarks.site import Site
from benchmarks.visitor import Visitor, enrol

COUNT, WARMING, TIMED, TOPICS = 100_000, 4, 20, 6
PAUSE = 0.02
CASES = {
    "One mark": (1, 1, ""),
    "One round of 20 marks": (1, 20, ""),
    "Three rounds of 20": (3, 20, ""),
    "Five rounds of 20": (5, 20, ""),
    "Three rounds of 100": (3, 100, ""),
    "One round of 20, the category recognised and the results grouped": (1, 20, "&topic=auto&group=on"),
}

STUDY = f"""
from django.contrib.auth.models import User
from judging.learning import profile_jobs
from judging.setup.services import change_settings
from retrieval.collections.models import Collection
from tests import builders
folders = [f"group-{{number:03}}" for number in range({TOPICS})]
study = builders.make_study(Collection.objects.get(), User.objects.get(), ["classic"], 12, folders)
builders.label_by_folder(study)
builders.run_jobs()
profile_jobs.queue_learning(list(study.topics.all()), study.scope)
builders.run_jobs()
change_settings(study, assessors_per_image=2)
"""
RELEARN = """
from judging.learning.profile_jobs import queue_learning
from judging.studies.models import Topic
queue_learning(list(Topic.objects.all()), "")
"""


def round_rows(owner: Visitor) -> list[tuple[str, ...]]:
    searches = [f"/collections/1/search/?image={number * 997 + 1}" for number in range(WARMING + TIMED)]
    firsts = [
        re.findall(rb'class="tile" data-image="(\d+)"', owner.get(f"{one}&top=300")) for one in searches
    ]
    rows = []
    for name, (rounds, size, more) in CASES.items():
        times = []
        for search, first in zip(searches, firsts, strict=True):
            marks = ["-" * (place % 2) + image.decode() for place, image in enumerate(first)]
            written = "".join(f"&round={','.join(marks[at * size :][:size])}" for at in range(rounds))
            start = time.perf_counter()
            page = owner.get(search + written + more)
            times.append(1000 * (time.perf_counter() - start))
            assert f"Round {rounds}</h2>".encode() in page
        timed = times[WARMING:]
        rows.append((name, f"{statistics.median(timed):.0f} ms", f"{max(timed):.0f} ms", "≤ 150 ms"))
    return rows


def save_row(name: str, assessor: Visitor, tiles: list[str]) -> tuple[str, ...]:
    times = []
    for tile in tiles:
        times.append(1000 * median_seconds(partial(assessor.mark, tile, "not_relevant"), 1))
        time.sleep(PAUSE)
    return name, f"{statistics.median(times):.1f} ms", f"{statistics.quantiles(times, n=20)[-1]:.1f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        add_large_collection(site, COUNT)
        owner = Visitor(site, 1, site.session())
        site.python(STUDY)
        (assessor,) = enrol(site, 1, 1)
        with site:
            rounds = round_rows(owner)
            tiles = [tile for topic in range(1, TOPICS + 1) for tile in assessor.tiles(1, topic)]
            saves = [save_row("Nothing else runs", assessor, tiles)]
            site.python(RELEARN)
            owner.get("/studies/1/feedback/")
            saves.append(save_row("While learning", assessor, tiles))
    publish(
        __file__,
        __doc__,
        table(["Refined search", "Median", "Slowest", "Target"], rounds),
        table(["Saving a judgment (target: no slower while learning)", "Median", "95th percentile"], saves),
    )


if __name__ == "__main__":
    main()
