import pytest
from django.test import Client

from cbir_site.accounts.people import create_token


def client_for(user):
    return Client(
        enforce_csrf_checks=True, headers={"Authorization": f"Bearer {create_token(user, 'tests')}"}
    )


@pytest.fixture
def api(owner):
    return client_for(owner)
