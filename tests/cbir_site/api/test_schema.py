import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from cbir_site.accounts.people import create_token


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
