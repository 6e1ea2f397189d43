import re
from importlib.util import find_spec

from benchmarks.harness import ROOT
from retrieval.jobs.models import Job
from retrieval.jobs.services import listed


def test_a_page_lists_all_that_is_under_way_but_only_its_own_jobs_that_ended(db):
    for title, kind, state in [
        ("own done", "a.own.work", "done"),
        ("own failed", "a.own.work", "failed"),
        ("other failed", "a.owner.work", "failed"),
        ("other running", "b.work", "running"),
    ]:
        Job.objects.create(title=title, kind=kind, state=state, scope="study:1")

    def titles(*modules, **options):
        return [job.title for job in listed("study:1", modules, **options)]

    assert titles() == ["other running"]
    assert titles("a.own") == ["other running", "own failed"]
    assert titles("a.own", done=3) == ["other running", "own failed", "own done"]
    Job.objects.create(title="own again", kind="a.own.work", state="done", scope="study:1")
    assert titles("a.own") == ["other running"]


def test_the_modules_whose_jobs_the_templates_list_exist():
    templates = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    modules = re.findall(r'"(\w+\.[\w.]+)"', "".join(re.findall(r"{% job_list .*?%}", templates)))
    assert len(modules) > 10
    assert [module for module in modules if not find_spec(module)] == []
