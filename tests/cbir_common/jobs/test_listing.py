import re
from importlib import import_module

from django.utils.module_loading import import_string

from benchmarks.harness import ROOT
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import kind_of, listed
from cbir_site.job_handlers import JOB_HANDLERS


def test_a_page_lists_all_that_is_under_way_but_only_its_own_jobs_that_ended(db):
    for title, kind, state in [
        ("own done", "own.work", "done"),
        ("own failed", "own.work", "failed"),
        ("other failed", "owner.work", "failed"),
        ("other running", "b.work", "running"),
    ]:
        Job.objects.create(title=title, kind=kind, state=state, scope="study:1")

    def titles(*groups, **options):
        return [job.title for job in listed("study:1", groups, **options)]

    assert titles() == ["other running"]
    assert titles("own") == ["other running", "own failed"]
    assert titles("own", done=3) == ["other running", "own failed", "own done"]
    Job.objects.create(title="own again", kind="own.work", state="done", scope="study:1")
    assert titles("own") == ["other running"]


def test_the_groups_that_the_templates_list_exist():
    templates = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    groups = re.findall(r'"(\w+)"', "".join(re.findall(r"{% job_list \S+(.*?)%}", templates)))
    assert len(groups) > 10
    assert set(groups) <= {kind.partition(".")[0] for kind in JOB_HANDLERS}


def test_every_name_that_was_ever_stored_leads_to_its_function():
    assert set(import_module("retrieval.migrations.0005_job_names").NAMES.values()) <= set(JOB_HANDLERS)
    assert [kind_of(import_string(path)) for path in JOB_HANDLERS.values()] == list(JOB_HANDLERS)
