import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import psycopg
import pytest

from benchmarks.harness import ROOT
from benchmarks.site import Site
from tests.cbir_site.backup.record_release import CONTENTS, RELEASES
from tests.cbir_site.backup.test_backups import STORED, unpacked
from tests.requirements import POSTGRES

FROM_THE_FUTURE = """
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
MigrationRecorder(connection).record_applied("judging", "9999_later")
"""


def migrations_in(path):
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute("SELECT app, name FROM django_migrations"))


def test_a_backup_holds_the_site_as_it_was_before_the_upgrade(site, tmp_path):
    site.run("restore", STORED[0])
    site.run("migrate", "cbir_site", "0001", "--skip-checks")
    site.run("backup", tmp_path / "before.zip")
    held = migrations_in(zipfile.ZipFile(tmp_path / "before.zip").extract("relevue.sqlite3", tmp_path))
    assert {name for app, name in held if app == "cbir_site"} == {"0001_initial"}
    assert "[ ] 0002" in site.run("showmigrations", "cbir_site")
    Site(tmp_path / "restored").run("restore", tmp_path / "before.zip")


def test_a_backup_changes_nothing_in_the_first_releases_folder(tmp_path):
    old = unpacked(STORED[0], tmp_path / "old")
    before = migrations_in(old.data / "relevue.sqlite3")
    old.run("backup", tmp_path / "backup.zip")
    assert migrations_in(old.data / "relevue.sqlite3") == before
    with pytest.raises(RuntimeError, match="There is no site in"):
        Site(tmp_path / "mistyped").run("backup", tmp_path / "empty.zip")


def test_a_database_newer_than_the_code_is_refused(site):
    site.python(FROM_THE_FUTURE)
    with pytest.raises(RuntimeError, match="a later release"):
        site.run("serve", "--port", site.port)
    wsgi = subprocess.run(
        [sys.executable, "-m", "cbir_site.wsgi"], env=site.env, cwd=ROOT, capture_output=True
    )
    assert wsgi.returncode and b"a later release" in wsgi.stderr


@pytest.mark.skipif(not POSTGRES, reason="needs PostgreSQL: run `make test-servers`")
def test_postgresql_keeps_the_statistics_of_large_tables_fresh(site):
    site.run("upgrade")
    with psycopg.connect(site.env["DATABASE_URL"]) as database:
        [[options]] = database.execute("SELECT reloptions FROM pg_class WHERE relname = 'retrieval_image'")
    assert "autovacuum_analyze_scale_factor=0" in options


AS_RELEASED = """
from django.conf import settings
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor
from cbir_site.backup import database
with database.opened(settings.DATA_DIR / "relevue.sqlite3"):
    newest = dict(sorted(MigrationExecutor(connections[database.FILE]).loader.applied_migrations))
    database._copy(database.FILE, "default", MigrationExecutor(connection).migrate(list(newest.items())).apps)
"""


@pytest.mark.skipif(not POSTGRES, reason="a restore migrates on SQLite, so only this shows PostgreSQL's way")
@pytest.mark.unmigrated
def test_a_release_is_upgraded_in_place_on_postgresql_and_only_once(site, tmp_path):
    unpacked(RELEASES / "1.0.0.zip", site.data)
    site.run("shell", "--no-imports", "-c", AS_RELEASED)
    site.run("upgrade")
    assert json.loads(site.python(CONTENTS)) == json.loads((RELEASES / "1.0.0.json").read_text())

    # The upgrade drops the thumbnails of TIFF files. A backup runs the migrations too, and must not.
    files = site.data / "images/00/00", site.data / "thumbnails/thumb/00/00.jpg"
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"II*\0")
    site.run("backup", tmp_path / "after.zip")
    assert files[1].exists()


FINISH_JOBS = """
import json
from django.contrib.auth.models import User
from django.test import Client
from judging.evaluation.measures import measure
from judging.scoring.run_sets import run_set_of
from judging.regions.models import Drawing
from judging.studies.models import Study
from cbir_common.jobs.models import Job
from tests.builders import run_jobs
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(username="owner"))
client.post(f"/jobs/{Job.objects.get(state='failed').pk}/retry")
run_jobs()
studies = Study.objects.order_by("pk")
print(json.dumps({
    "runs": [[run.name for run in study.runs.filter(finished__isnull=False)] for study in studies],
    "means": [run_set_of(study).overall(measure("map")).round(9).tolist() for study in studies[:2]],
    "boxes": [shape["box"] for drawing in Drawing.objects.all() for shape in json.loads(drawing.shapes)],
    "replay": "Averages of 2 replays of 3 topics" in client.get("/studies/1/pooling/replay/").text,
}))
"""


def test_the_queued_and_failed_jobs_of_the_first_release_finish_as_they_did_there(site):
    site.run("restore", RELEASES / "1.0.0-jobs.zip")
    assert json.loads(site.python(FINISH_JOBS)) == {
        "runs": [["color", "texture", "shape", "rgb", "outside"], ["color", "texture"], ["detector"]],
        "means": [[1.0, 0.511111111, 0.340277778, 1.0, 0.347222222], [1.0, 0.511111111]],
        "boxes": [[11, 10, 40, 30]],
        "replay": True,
    }
