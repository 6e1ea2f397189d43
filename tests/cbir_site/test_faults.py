"""Real processes are killed and a real disk is filled while people judge and jobs run."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from benchmarks.servers import Postgres, Redis
from benchmarks.site import Site, eventually
from benchmarks.visitor import Refused, Visitor, enrol, stored_keys
from tests.builders import picture_folder
from tests.requirements import POSTGRES

pytestmark = pytest.mark.xdist_group("faults")

BUILD = """
from pathlib import Path
from django.contrib.auth.models import User
from tests.builders import *
owner = User.objects.create_superuser("administrator")
make_study(make_collection(Path({folder!r}), owner), owner, ["color"])
"""


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory(prefix="relevue-disk-") as folder:
        mounted = subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], capture_output=True
        )
        try:
            yield Path(folder), mounted.returncode == 0
        finally:
            subprocess.run(["umount", "--lazy", folder], capture_output=True)


class Lab(SimpleNamespace):
    def rows(self, query):
        database = (
            psycopg.connect(self.postgres.url)
            if POSTGRES
            else sqlite3.connect(self.site.data / "relevue.sqlite3", 30)
        )
        with closing(database):
            return database.execute(query).fetchall()

    def ask(self, path, /, **fields):
        """As a person would, it tries again after an outage."""
        eventually(lambda: succeeds(lambda: self.administrator.submit(path, **fields)))

    def ingest(self, name):
        self.ask("/collections/", name=name)
        [(collection,)] = self.rows(f"SELECT id FROM retrieval_collection WHERE name = '{name}'")
        self.ask(f"/collections/{collection}/folder", path=self.pictures)
        return collection

    def settle(self):
        active = (
            "SELECT id FROM retrieval_job WHERE state IN ('queued', 'running', 'waiting') AND scope <> ''"
        )
        eventually(lambda: not self.rows(active))

    def assert_whole(self, collection):
        self.settle()
        assert (
            self.rows(
                f"SELECT error FROM retrieval_job WHERE scope = 'collection:{collection}' AND state <> 'done'"
            )
            == []
        )
        [(report,), *_] = self.rows(
            f"SELECT result FROM retrieval_job WHERE scope = 'collection:{collection}' ORDER BY id"
        )
        assert (report if POSTGRES else json.loads(report)) == {"added": 600, "unchanged": 0, "skipped": 0}
        assert self.rows(f"SELECT image_count FROM retrieval_collection WHERE id = {collection}") == [(600,)]
        assert self.rows(f"SELECT count(*) FROM retrieval_image WHERE collection_id = {collection}") == [
            (600,)
        ]

    def signal_children(self, word, number):
        """The process groups of this site's own children whose command line holds `word`."""
        listing = subprocess.run(
            ["pgrep", "-P", str(self.site.process.pid), "-f", word], capture_output=True, text=True
        )
        assert listing.stdout
        for pid in listing.stdout.split():
            os.killpg(int(pid), number)

    @contextmanager
    def judging(self):
        """An assessor who marks without pause and, like the page, resends what was not acknowledged."""
        acknowledged, stop = [], threading.Event()

        def work():
            while not stop.is_set():
                key = uuid.uuid4().hex
                eventually(lambda key=key: succeeds(lambda: self.assessor.mark(self.tile, key=key)))
                acknowledged.append(key)
                time.sleep(0.05)

        (thread := threading.Thread(target=work, daemon=True)).start()
        eventually(lambda: acknowledged)
        try:
            yield
            before = len(acknowledged)
            eventually(lambda: len(acknowledged) > before + 1)
        finally:
            stop.set()
            thread.join()
        stored = [
            uuid.UUID(str(key)).hex for (key,) in self.rows("SELECT key FROM judging_judgment ORDER BY id")
        ]
        assert stored[-len(acknowledged) :] == acknowledged


def succeeds(request):
    with suppress(Refused):
        request()
        return True
    return False


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with ExitStack() as stack:
        disk, is_small = stack.enter_context(small_disk())
        lab = Lab(disk=disk, disk_is_small=is_small, pictures=picture_folder(folder / "many", each=200))
        environment = {"RELEVUE_LEASE_SECONDS": "4"}
        if POSTGRES:
            lab.postgres, lab.redis = stack.enter_context(Postgres(disk)), stack.enter_context(Redis())
            environment |= {"DATABASE_URL": lab.postgres.url, "REDIS_URL": lab.redis.url}
        lab.site = Site(disk / "site", environment)
        lab.site.log = folder / "site.log"
        lab.site.python(BUILD.format(folder=str(picture_folder(folder / "few", first=500))))
        [lab.assessor], lab.administrator = enrol(lab.site, 1, 1), Visitor(lab.site, 1, lab.site.session())
        with lab.site:
            lab.tile = lab.assessor.tiles(1, 1)[0]
            yield lab


def test_killing_the_workers_while_indexing_and_the_web_server_while_judging_loses_nothing(lab):
    collection = lab.ingest("killed")
    lab.settle()
    running = "SELECT id FROM retrieval_job WHERE state = 'running' AND parent_id IS NOT NULL"
    with lab.judging():
        lab.ask(f"/collections/{collection}/indexes/build", method=["color", "texture", "shape"])
        while True:  # frozen first, so that the kill is sure to land inside a batch
            eventually(lambda: lab.rows(running), pause=0.005)
            lab.signal_children("bulk", signal.SIGSTOP)
            if lab.rows(running):
                break
            lab.signal_children("bulk", signal.SIGCONT)
        lab.signal_children("celery|granian", signal.SIGKILL)
        lab.assert_whole(collection)
    assert lab.rows("SELECT id FROM retrieval_job WHERE interruptions > 0 AND state = 'done'")
    assert (
        lab.rows(f"SELECT version, image_count FROM retrieval_index WHERE collection_id = {collection}")
        == [(1, 600)] * 3
    )


def test_a_broker_that_forgets_and_repeats_messages_changes_nothing(lab):
    lab.signal_children("bulk", signal.SIGKILL)
    collection = lab.ingest("forgotten")
    eventually(
        lambda: lab.rows("SELECT id FROM retrieval_job WHERE parent_id IS NOT NULL AND state = 'queued'"),
        pause=0.005,
    )
    if POSTGRES:
        lab.redis.crash()
        lab.redis.start()
    else:
        with closing(sqlite3.connect(lab.site.data / "broker.sqlite3", 30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message")
    lab.assert_whole(collection)
    done = "SELECT id, attempt FROM retrieval_job WHERE state = 'done'"
    attempts = set(lab.rows(done))
    resend = "from cbir_common.jobs.models import Job\nfrom cbir_site.celery import send\n"
    resend += "send([*Job.objects.all()] * 2)"
    lab.site.python(resend)
    lab.assert_whole(lab.ingest("repeated"))
    assert attempts < set(lab.rows(done))


def test_a_crash_of_the_database_loses_nothing(lab):
    with lab.judging():
        collection = lab.ingest("crashed")
        eventually(
            lambda: lab.rows(f"SELECT id FROM retrieval_image WHERE collection_id = {collection} LIMIT 1"),
            pause=0.005,
        )
        if POSTGRES:
            lab.postgres.crash()
            with pytest.raises(Refused, match=r"503 .*database is not answering"):
                lab.administrator.post("/judge/marks", {})
            lab.postgres.start()
        else:  # SQLite's server is the site itself
            lab.site.process.kill()
            lab.site.process.wait()
            eventually(lambda: is_closed(lab.site.port))
            lab.site.__enter__()
        lab.assert_whole(collection)


def test_a_full_disk_is_named_and_loses_nothing(lab, tmp_path):
    if not lab.disk_is_small:
        pytest.skip("needs to mount a small disk: run as root, or under `unshare -rm`")
    lab.pictures = picture_folder(tmp_path, each=200, first=1000)
    ballast = lab.disk / "ballast"
    with lab.judging():
        with ballast.open("wb", buffering=0) as file:
            # By halves, because the site writes meanwhile.
            while (spare := shutil.disk_usage(lab.disk).free - (1 << 20)) > 1 << 14:
                file.write(bytes(spare // 2))
        collection = lab.ingest("full")
        eventually(lambda: os.statvfs(lab.disk).f_bavail < 4, pause=0.005)
        time.sleep(2)
        ballast.unlink()
        if POSTGRES:  # it may have stopped itself
            lab.postgres.crash()
            lab.postgres.start()
        lab.settle()
        for job, error in lab.rows(
            "SELECT id, error FROM retrieval_job WHERE state = 'failed' AND scope <> ''"
        ):
            assert "No space left" in error
            lab.ask(f"/jobs/{job}/retry")
        lab.assert_whole(collection)
    assert not list(lab.site.data.glob("images/*/.*"))


def test_a_backup_taken_while_people_judge_is_whole(lab, tmp_path, site):
    with lab.judging():
        before = len(lab.rows("SELECT id FROM judging_judgment"))
        lab.site.run("backup", tmp_path / "site.zip")
    site.run("restore", tmp_path / "site.zip")
    restored, original = stored_keys(site), stored_keys(lab.site)
    assert before <= len(restored) < len(original) and set(restored) < set(original)
    assert site.run("search", "hues", lab.pictures / "red", "--top", 3) == lab.site.run(
        "search", "hues", lab.pictures / "red", "--top", 3
    )
