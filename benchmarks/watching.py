"""Watching a served site while it does something large: its memory, and how long an assessor's saves take."""

import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from benchmarks.idle_memory import family, megabytes
from benchmarks.site import Site
from benchmarks.visitor import Visitor

STUDY = """
from django.contrib.auth.models import User
from tests import builders
from pathlib import Path
owner = User.objects.get()
collection = builders.make_collection(builders.picture_folder(Path({folder!r})), owner)
builders.make_study(collection, owner, methods=["color"], depth=10)
"""


def add_small_study(site: Site) -> None:
    """Collection 1 and study 1, of the site's only user."""
    site.python(STUDY.format(folder=str(site.data.with_name("hues"))))


@dataclass
class Watched:
    megabytes: list[float] = field(default_factory=list)
    saves: list[float] = field(default_factory=list)
    errors: list[Exception] = field(default_factory=list)

    @property
    def save_times(self) -> str:
        times = [
            statistics.median(self.saves),
            statistics.quantiles(self.saves, n=20, method="inclusive")[-1],
            max(self.saves),
        ]
        return " / ".join(f"{seconds * 1000:,.0f}" for seconds in times) + " ms"


def site_megabytes(site: Site) -> float:
    total = 0.0
    for pid in family(site.process.pid):
        with suppress(OSError, StopIteration):  # it has just ended
            total += megabytes(pid)
    return total


@contextmanager
def watching(site: Site, assessor: Visitor) -> Iterator[Watched]:
    watched, ended, tile = Watched(), threading.Event(), assessor.tiles(1, 1)[0]

    def weigh() -> None:
        while not ended.wait(0.2):
            watched.megabytes.append(site_megabytes(site))

    def save() -> None:
        while not ended.wait(0.1):
            assessor.connection.close()  # so that the saves reach every web process
            start = time.monotonic()
            try:
                assessor.mark(tile)
            except Exception as error:
                watched.errors.append(error)
            watched.saves.append(time.monotonic() - start)

    threads = [threading.Thread(target=weigh), threading.Thread(target=save)]
    for thread in threads:
        thread.start()
    try:
        yield watched
    finally:
        ended.set()
        for thread in threads:
            thread.join()
    if watched.errors:
        raise watched.errors[0]
