import subprocess
import sys

import pytest

import relevue
from tests.judging.runs.mock_engine import mock_engine


def test_importing_the_package_loads_no_library_and_the_client_no_django():
    script = """
import sys, relevue
assert not {"django", "numpy", "urllib3"} & sys.modules.keys()
import relevue.gate_command
assert relevue.Client and not {"django", "numpy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_named_and_never_followed(status):
    with mock_engine(listed=False) as other, mock_engine(listed=False) as site:
        site.answer = lambda asked: (status, {"Location": f"{other.url}/api"}, {})
        client = relevue.Client(site.url, "secret")
        for ask in (client.studies, lambda: client.create_collection("new")):
            with pytest.raises(relevue.SiteError, match=f"redirects to {other.url}"):
                ask()
    assert not other.asked


def test_a_busy_site_is_asked_again_and_an_error_names_its_cause():
    page = {"items": [{"id": 1, "name": "a"}], "count": 2}
    answers = [(503, {}, {}), (409, {}, {}), (200, {}, page), (200, {}, page), (200, {}, b"<html>")]
    with mock_engine(listed=False) as site:
        site.answer, url = lambda asked: answers.pop(0), site.url
        client = relevue.Client(url, "secret")
        assert len(client.studies()) == 2
        with pytest.raises(relevue.SiteError, match="not as Relevue's API does"):
            client.studies()
    with pytest.raises(relevue.SiteError, match=f"{url} cannot be reached: .*refused"):
        client.create_collection("new")
    with pytest.raises(relevue.SiteError, match="must begin with https://"):
        relevue.Client("example", "secret")
    with pytest.raises(relevue.SiteError, match="That is not a token"):
        relevue.Client(url, "sec\nret")
