import pkgutil
from collections import Counter
from importlib import import_module

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from ninja import Schema
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from cbir_site import api
from cbir_site.accounts.people import create_token

RELEASED = {
    "collections": "list_collections create_collection get_collection list_images add_images get_picture "
    "build_indexes search",
    "jobs": "list_jobs get_job cancel_job retry_job",
    "judgments": "next_page get_tile mark_tiles mark_images list_judgments",
    "results": "get_scores get_export",
    "studies": "list_studies create_study get_study list_topics create_topic list_queries add_queries "
    "list_runs queue_runs submit_runs",
}


@pytest.fixture
def kept_connection():
    """Outside Django's test client, each request would close the connection that holds the test's data."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_no_request_that_the_schema_allows_breaks_the_server_or_the_schema(study, owner, kept_connection):
    schema = schemathesis.openapi.from_wsgi("/api/openapi.json", get_wsgi_application())
    headers = {"Authorization": f"Bearer {create_token(owner, 'tests')}"}
    real = {
        "study_id": study.pk,
        "topic_id": study.topics.first().pk,
        "collection_id": study.collection_id,
        "image_id": study.images.first().pk,
        "job_id": study.runs.first().job_id,
    }
    answered = set()
    for operation in schema.get_all_operations():

        @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.ok().as_strategy())
        def holds(case):
            case.path_parameters.update(
                {name: real[name] for name in real.keys() & case.path_parameters.keys()}
            )
            response = case.call(headers=headers)
            case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
            if response.status_code == 200:
                answered.add(case.operation.label)

        holds()
    assert len(answered) >= 18


def test_released_operations_keep_the_id_and_tag_that_name_a_generated_client(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    tags = {one["operationId"]: one["tags"] for path in paths.values() for one in path.values()}
    for tag, names in RELEASED.items():
        for name in names.split():
            assert tags.get(f"cbir_site_api_{tag}_{name}") == [tag], name


def test_no_two_schemas_share_a_name_under_which_one_would_describe_both():
    modules = [import_module(f"{api.__name__}.{one.name}") for one in pkgutil.iter_modules(api.__path__)]
    found = [one for module in modules for one in vars(module).values() if isinstance(one, type(Schema))]
    names = Counter(schema.__name__ for schema in set(found))
    assert len(names) > 50 and [name for name, count in names.items() if count > 1] == []
