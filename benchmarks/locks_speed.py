"""Saving beside large changes.

Three assessors each save a mark 10 times a second, in the very study that is changed, on a served site. One
process for each core spins at normal priority. A change is timed until the last job that it caused is done,
and the saves of that time are counted. The study has one-query topics and 10 runs.

The default size is a fortieth of the target's, because a batch holds the lock as long at any size. With
`--full` the import has a million labels and the collection 500,000 images, which takes far longer.
"""

import argparse
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from os import cpu_count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import RELEVUE, publish, table
from benchmarks.servers import Postgres, Redis, new_database
from benchmarks.site import Site
from benchmarks.visitor import Refused, Visitor, enrol

FULL_TOPICS, LABELS_EACH, RESULTS_EACH, IMAGES_EACH, QUERIES_EACH = 2000, 500, 1000, 250, 9
ASSESSORS, PAUSE_SECONDS = 3, 0.1


def prepare(topics: int) -> None:
    """Runs inside the site. The second study outlives the first, so that saves can go on."""
    from django.contrib.auth.models import User

    from benchmarks import many_topics
    from retrieval.collections.models import Blob, Collection, Image

    owner, collection = User.objects.create_user("owner"), many_topics.make_collection(5000)
    studies = [many_topics.make_study(owner, n, judged=0.2, collection=collection) for n in (topics, 3)]
    digests = np.array([f"{n + 1:064x}" for n in range(topics * IMAGES_EACH)])
    ones = np.ones(len(digests), int)
    many_topics.insert(Blob, digest=digests, width=ones, height=ones, size=ones)
    doomed = Collection.objects.create(name="doomed")
    many_topics.insert(Image, collection=ones * doomed.pk, name=digests, blob=digests)
    print(*(number for study in studies for number in (study.pk, study.topics.all()[0].pk)))


def make_changes(topics: int) -> None:
    """Runs inside the site. It starts a change for each line of input, and prints a line when it is done."""
    import io

    from django.contrib.auth.models import User

    from cbir_common.jobs.models import ACTIVE, Job
    from cbir_common.jobs.signals import queued
    from cbir_site import celery
    from judging.exchange.earlier_labels import accept_labels, stage_label_file
    from judging.exchange.label_drafts import LabelImport
    from judging.exchange.outside_runs import accept_runs, stage_runs
    from judging.pages.deletion import delete_study
    from judging.setup.judges import switch
    from judging.setup.query_sets import QueryRow, add_query_set
    from judging.setup.services import change_settings
    from judging.studies.models import Study
    from retrieval.collections.models import Collection
    from retrieval.ingest.deletion import delete_collection

    def lines(form: str, count: int) -> io.BytesIO:
        return io.BytesIO(
            "".join(form.format(t, n, n % 2, -n) for t in range(topics) for n in range(1, count + 1)).encode()
        )

    queued.connect(celery.send)
    owner, study = User.objects.get(username="owner"), Study.objects.order_by("pk")[0]
    labels = stage_label_file(study, "qrels", lines("q{0} 0 {1}.jpg {2}\n", LABELS_EACH))
    run = stage_runs(study, [("run", lines("q{0} Q0 {1}.jpg {1} {3} run\n", RESULTS_EACH))])
    changes = [
        lambda: accept_runs(study, run, ["imported"], owner),
        lambda: change_settings(study, depth=100),
        lambda: accept_labels(LabelImport(study, labels, "qrels"), owner),
        lambda: change_settings(study, label_rule="any"),
        lambda: switch(study.judges.get(origin="qrels"), counts=False),
        lambda: add_query_set(study, [QueryRow(f"typed {n}") for n in range(topics * QUERIES_EACH)], owner),
        lambda: delete_collection(Collection.objects.get(name="doomed"), "doomed"),
        lambda: delete_study(study, study.name),
    ]
    kinds = ("import.runs", "import.labels", "study.update", "tidy.study", "tidy.collection")
    jobs = Job.objects.filter(kind__in=kinds)
    print(flush=True)
    for change, _ in zip(changes, sys.stdin, strict=False):
        change()
        while jobs.filter(state__in=ACTIVE).exists():
            time.sleep(0.1)
        assert not (errors := list(jobs.exclude(error="").values_list("error"))), errors
        print(flush=True)


@contextmanager
def saving(people: list[tuple[Visitor, list[str]]]) -> Iterator[list[float]]:
    """The milliseconds of each save. One that is refused counts as endless."""
    times: list[float] = []
    stop = threading.Event()

    def save(person: Visitor, tiles: list[str]) -> None:
        person.connection.close()  # the server ends one that has been idle
        for tile in cycle(tiles):
            started = time.perf_counter()
            try:
                person.mark(tile)
                times.append(1000 * (time.perf_counter() - started))
            except Refused:
                times.append(np.inf)
            if stop.wait(PAUSE_SECONDS):
                return

    threads = [threading.Thread(target=save, args=pair) for pair in people]
    for thread in threads:
        thread.start()
    try:
        yield times
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def at_work(site: Site, study: int, topic: int) -> list[tuple[Visitor, list[str]]]:
    people = enrol(site, study, ASSESSORS)
    return [(person, person.tiles(study, topic + number)) for number, person in enumerate(people)]


def measure(postgres: bool, topics: int, spinners: int) -> Iterator[list[object]]:
    names = [
        f"import a run of {topics * RESULTS_EACH:,} results",
        "depth from 10 to 100",
        f"import {topics * LABELS_EACH:,} labels",
        "new label rule",
        "set that import aside",
        f"import {topics * QUERIES_EACH:,} queries",
        f"delete a collection of {topics * IMAGES_EACH:,} images",
        "delete the study (saves go to another)",
    ]
    with ExitStack() as stack:
        env = {}
        if postgres:
            database, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            env = {"DATABASE_URL": new_database(database.url), "REDIS_URL": redis.url}
        site = Site(Path(stack.enter_context(TemporaryDirectory())) / "site", env)
        call = "from benchmarks import locks_speed; locks_speed.{}(" + f"{topics})"
        large, first, small, other = map(int, site.python(call.format("prepare")).split())
        stack.enter_context(site)
        inside, outside = at_work(site, large, first), at_work(site, small, other)
        command = [*RELEVUE, "shell", "--no-imports", "-c", call.format("make_changes")]
        changer = subprocess.Popen(command, env=site.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.callback(changer.kill)
        assert changer.stdin and changer.stdout and changer.stdout.readline()
        for _ in range(spinners):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for name in ["nothing", *names]:
            started = time.perf_counter()
            with saving(outside if name == names[-1] else inside) as times:
                if name in names:
                    changer.stdin.write(b"\n")
                    changer.stdin.flush()
                    assert changer.stdout.readline(), f"{name} failed"
                else:
                    time.sleep(3)
            seconds, figures = (
                time.perf_counter() - started,
                np.percentile(times, [50, 95, 100], method="higher"),
            )
            row = ["PostgreSQL" if postgres else "SQLite", name, f"{seconds:.1f}", len(times)]
            row += [f"{figure:.0f}" for figure in figures]
            print(*row, sep="  ", file=sys.stderr)
            yield row


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--full", action="store_true")
    topics = FULL_TOPICS if parser.parse_args().full else FULL_TOPICS // 40
    rows = [row for postgres in (False, True) for row in measure(postgres, topics, cpu_count() or 1)]
    header = ["Database", "Beside", "Seconds", "Saves", "Median (ms)", "p95 (ms)", "Longest (ms)"]
    publish(__file__, __doc__, table(header, rows), "Target: p95 at most 100 ms, and none over 1,000 ms.")


if __name__ == "__main__":
    main()
