import fcntl

from judging.results import render_cache
from judging.runs.services import queue_runs
from tests.builders import label_by_folder
from tests.judging.judgments.assessors import Assessor

LIVE = {"X-Live": "1"}


def test_a_shared_refresh_holds_nothing_personal_and_keeps_the_roles(study, owner_client, monkeypatch):
    monkeypatch.setattr(render_cache, "FRESH_SECONDS", 1000)
    url = f"/studies/{study.pk}/results/"
    first = owner_client.get(url, headers=LIVE).text
    assert "There are no scores yet" in first
    assert "csrfmiddlewaretoken" not in first and ">owner<" not in first
    label_by_folder(study)
    assert Assessor(study, "researcher", "researcher").client.get(url, headers=LIVE).text == first
    assert Assessor(study, "assessor-1").client.get(url, headers=LIVE).status_code == 403
    assert "no scores yet" not in owner_client.get(url).text
    monkeypatch.setattr(render_cache, "FRESH_SECONDS", 0)
    assert "no scores yet" not in owner_client.get(url, headers=LIVE).text


def test_a_refresh_does_not_wait_while_another_is_rendered(study, owner_client, data_folder, monkeypatch):
    monkeypatch.setattr(render_cache, "FRESH_SECONDS", 0)
    url = f"/studies/{study.pk}/results/"
    assert owner_client.get(url, headers=LIVE).status_code == 200
    with next(data_folder.glob("dashboards/*.lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert owner_client.get(url, headers=LIVE).status_code == 204


def test_a_shared_refresh_has_cancel_buttons_for_those_who_may_cancel(
    study, owner, owner_client, monkeypatch
):
    monkeypatch.setattr(render_cache, "FRESH_SECONDS", 1000)
    queue_runs(study, ["shape"], owner)
    url, colleague = f"/studies/{study.pk}/results/", Assessor(study, "researcher", "researcher").client
    theirs = colleague.get(url, headers=LIVE).text
    assert 'aria-label="Jobs"' in theirs and ">Cancel<" not in theirs
    mine = owner_client.get(url, headers=LIVE).text
    assert ">Cancel<" in mine and "csrfmiddlewaretoken" in mine
