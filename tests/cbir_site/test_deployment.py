import subprocess
import sys

from benchmarks.harness import RELEVUE, ROOT
from benchmarks.site import Site, eventually
from benchmarks.visitor import Visitor
from tests.builders import picture_folder

REQUESTS = """
from django.test import Client
plain, proxied = Client(SERVER_NAME="lab.example"), {"X-Forwarded-Proto": "https"}
print(plain.get("/sign-in/").url)
print(Client(SERVER_NAME="other.example").get("/sign-in/", headers=proxied).status_code)
page = plain.get("/sign-in/", headers=proxied)
print(page.cookies["csrftoken"]["secure"], page["Strict-Transport-Security"])
"""


def test_a_site_behind_https_passes_the_deployment_check_and_answers_only_to_its_name(tmp_path):
    site = Site(tmp_path / "site", {"RELEVUE_URL": "https://lab.example"})
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING")
    assert site.python(REQUESTS).split() == [
        "https://lab.example/sign-in/",
        "400",
        "True",
        "max-age=31536000",
    ]


def test_workers_started_apart_from_the_web_server_do_its_jobs(site, tmp_path):
    owner, folder = Visitor(site, 1, site.session()), picture_folder(tmp_path / "hues")
    site.flags = ["--no-worker"]
    workers = [
        subprocess.Popen([*RELEVUE, "worker", "--queue", name], env=site.env) for name in ("quick", "bulk")
    ]
    try:
        with site:
            owner.submit("/collections/", name="hues")
            owner.submit("/collections/1/folder", path=folder)
            eventually(lambda: b"24 added" in owner.get("/collections/1/"))
    finally:
        for worker in workers:
            worker.terminate()
    assert [worker.wait() for worker in workers] == [0, 0]


STUDY = """
from pathlib import Path
from tests.builders import *
study = make_study(make_collection(Path({folder!r})), None, ["color"])
study.strategy, study.budget_percent = "depth", 50
study.save()
label_by_folder(study)
"""


def test_the_scheduler_has_a_plain_celery_worker_plan(site, tmp_path):
    site.python(STUDY.format(folder=str(picture_folder(tmp_path / "hues", each=3))))
    celery = [
        sys.executable,
        "-m",
        "celery",
        "--quiet",
        "--app",
        "cbir_site.celery",
        "worker",
        "--pool",
        "solo",
    ]
    commands = [*celery, "--queues", "quick,bulk"], [*RELEVUE, "scheduler"]
    processes = [subprocess.Popen(command, env=site.env, cwd=ROOT) for command in commands]
    planned = "from judging.scoring.models import Plan\nprint(Plan.objects.count())"
    try:
        eventually(lambda: site.python(planned) == "3\n", pause=1)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
