import json
import zipfile
from io import BytesIO

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cbir_common.errors import InputError
from judging.runs.engines import running, secrets
from judging.runs.engines.services import FIELDS, save_engine
from judging.runs.models import Run
from tests.builders import picture_bytes, run_jobs
from tests.cbir_site.api.conftest import client_for
from tests.judging.runs.conftest import SECRET
from tests.judging.runs.mock_engine import hits, mock_engine


def send(client, engine, action, **changes):
    form = {name: getattr(engine, name) for name in FIELDS} | changes | {"action": action}
    url = reverse("engine", args=[engine.study_id, engine.pk])
    return client.post(url, form, headers={"Accept": "application/json"}).json()


def test_a_secret_is_in_no_row_page_or_export_even_if_the_engine_repeats_it(
    engine, mock, owner_client, caplog
):
    mock.answer = lambda asked: hits("red/1.jpg", asked.headers["Authorization"])
    run = running.queue_run(engine, None)
    run_jobs()
    study_id = engine.study_id
    pages = [
        reverse("runs", args=[study_id]),
        reverse("engine", args=[study_id, engine.pk]),
        run.get_absolute_url(),
    ]
    export = owner_client.get(reverse("exchange-export", args=[study_id, "trec.zip"])).getvalue()
    with zipfile.ZipFile(BytesIO(export)) as archive:
        seen = [str(archive.read(name)) for name in archive.namelist()]
    seen += [owner_client.get(page).text for page in pages]
    seen += [str(list(model._base_manager.values())) for model in apps.get_models()]
    seen += [tried := send(owner_client, engine, "try")["html"], caplog.text]
    assert "Bearer [secret]" in tried and not any(SECRET in text for text in seen)


def test_secrets_stay_on_their_host(
    engine, mock, owner_client, django_capture_on_commit_callbacks, data_folder
):
    send(owner_client, engine, "save", url=mock.url + "/v2?q={{query}}")
    engine.refresh_from_db()
    assert "/v2" in engine.url and secrets.read(engine) == {"Authorization": f"Bearer {SECRET}"}
    with mock_engine() as other:
        assert "were not sent" in send(owner_client, engine, "try", url=other.url + "/?q={{query}}")["html"]
        with django_capture_on_commit_callbacks(execute=True):
            send(owner_client, engine, "run", url=other.url + "/?q={{query}}")
        run_jobs()
    assert [asked.headers["Authorization"] for asked in other.asked] == [None] * 4
    assert not list(data_folder.glob("studies/*/.secrets/*"))


def test_trying_shows_pictures_and_stores_nothing(engine, mock, owner_client):
    results = hits("red/1.jpg", {"id": "new", "photo": "/new.jpg", "name": "<b>Hat</b>"}, "gone")
    mock.answer = lambda asked: (200, {}, picture_bytes()) if asked.path == "/new.jpg" else results
    html = send(owner_client, engine, "try", sample="hat", picture_path="photo", title_path="name")["html"]
    images = engine.study.collection.images
    assert images.get(name="red/1.jpg").thumbnail_url in html and "data:image/jpeg" in html
    assert "&lt;b&gt;Hat" in html and "no picture for 1 of these" in html
    assert [asked.headers["Authorization"] for asked in mock.asked] == [f"Bearer {SECRET}", None]
    engine.refresh_from_db()
    assert images.count() == 24 and not engine.picture_path


def test_mistakes_are_named_and_change_nothing(engine, owner_client):
    with mock_engine(listed=False) as unlisted:
        mistakes = {
            "has not listed": {"url": unlisted.url + "/?q={{query}}"},
            "not an http or https address": {"url": "http://[/?q={{query}}"},
            "not a JMESPath": {"results_path": "hits["},
            "Secret header 1 is not like": {"headers": f"Bearer {SECRET}"},
            "sets the header Host itself": {"headers": "Host: other"},
            "Requests at once": {"concurrency": 1000},
        }
        for cause, changes in mistakes.items():
            for action in ("try", "save"):
                error = send(owner_client, engine, action, name="changed", **changes)["error"]
                assert cause in error and SECRET not in error
    assert not unlisted.asked and engine.study.engines.get().name == "v1"
    with pytest.raises(InputError, match="only its owners"):
        save_engine(engine, {"picture_path": "photo"}, None, User.objects.create_user("guest"))


def test_a_request_must_send_the_kind_of_query_that_the_study_has(engine, mock, owner):
    engine = save_engine(engine, {"url": mock.url, "body": "{{picture}}"}, None, owner)
    with pytest.raises(InputError, match="has typed queries"):
        running.queue_run(engine, owner)


def test_the_api_connects_tries_changes_and_runs_an_engine(typed_study, mock, owner):
    def call(method, path, body=None):
        url = f"/api/studies/{typed_study.pk}/{path}"
        answer = client_for(owner).generic(method, url, json.dumps(body), "application/json")
        assert answer.status_code < 300 and SECRET not in answer.text, answer.text
        return answer.content and answer.json()

    given = {"name": "meili", "preset": "meilisearch", "url": mock.url, "headers": {"X-Key": SECRET}}
    tried = call("POST", "engines/try", given | {"query": "hat"})
    assert [result["id"] for result in tried["results"] if result["image_id"]] == ["red/0.jpg", "blue/1.jpg"]
    assert json.loads(mock.asked[0].body) == {"q": "hat", "limit": 100}
    path = f"engines/{call('POST', 'engines', given)['id']}"
    changed = call("PATCH", path, {"timeout": 5})
    assert (changed["timeout"], changed["header_names"], changed["results_path"]) == (5, ["X-Key"], "hits")
    run = call("POST", f"{path}/runs", {"name": "today"})
    run_jobs()
    call("DELETE", path)
    assert Run.objects.get(pk=run["id"], name="today").finished and call("GET", "engines")["items"] == []
    changed = call("PATCH", f"runs/{run['id']}", {"name": "yesterday", "withdrawn": True})
    assert (changed["name"], changed["withdrawn"]) == ("yesterday", True)


def test_the_list_of_runs_pages_with_no_query_for_each(engine, owner_client):
    def shown():
        with CaptureQueriesContext(connection) as queries:
            return owner_client.get(reverse("runs", args=[engine.study_id])).text, len(queries)

    running.queue_run(engine, None)
    _, few = shown()
    for number in range(30):
        running.queue_run(engine, None, f"week {number}")
    page, many = shown()
    assert many == few and page.count("Withdraw<") == 20 and "1–20 of 31" in page
