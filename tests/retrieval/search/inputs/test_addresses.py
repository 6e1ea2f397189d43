import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import call_command
from django.urls import reverse

from cbir_common.errors import InputError
from retrieval.collections import hosts, http
from retrieval.collections.models import Blob, ImageHost
from tests.builders import picture_bytes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        path, _, query = self.path.partition("?")
        with suppress(OSError):
            if path == "/trickle":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nSlow: ")
                while True:
                    self.wfile.write(b"a")
                    time.sleep(0.02)
            self.send_response({"/to": 302, "/loop": 302, "/gone": 404}.get(path, 200))
            self.send_header("Location", query or path)
            self.end_headers()
            while path == "/endless":
                self.wfile.write(bytes(1 << 16))
            self.wfile.write(b"<html>" if path == "/page" else picture_bytes())

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def listed(db, data_folder):
    with serving() as server:
        hosts.list_host(server.address)
        yield server


@pytest.fixture
def unlisted():
    with serving() as server:
        yield server
    assert server.asked == []


def test_no_host_is_listed_by_default(db, unlisted):
    with pytest.raises(InputError, match="has not listed"):
        hosts.fetch_picture(f"{unlisted.url}/a.jpg")


def test_a_picture_comes_through_a_redirect_within_the_list(listed):
    assert hosts.fetch_picture(f" {listed.url}/to?/röd ros.jpg ").path.read_bytes() == picture_bytes()
    assert listed.asked[-1] == "/r%C3%B6d%20ros.jpg"


def test_a_redirect_to_an_unlisted_host_is_not_followed(listed, unlisted):
    with pytest.raises(InputError, match=f"redirects to {unlisted.address}"):
        hosts.fetch_picture(f"{listed.url}/to?{unlisted.url}/a.jpg")


def test_a_listed_name_in_the_place_of_a_user_name_counts_for_nothing(listed, unlisted):
    with pytest.raises(InputError, match="no user name"):
        hosts.fetch_picture(f"{listed.url}@{unlisted.address}/a.jpg")


def test_a_local_file_is_not_read(listed, tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture_bytes())
    for url in ((tmp_path / "a.jpg").as_uri(), f"{listed.url}/to?{(tmp_path / 'a.jpg').as_uri()}"):
        with pytest.raises(InputError, match="not an http or https address"):
            hosts.fetch_picture(url)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("loop", "more than 5 times"), ("gone", "404"), ("page", "not a JPEG"), ("endless", "limit of 50 MB")],
)
def test_a_bad_answer_is_named_and_nothing_is_stored(listed, path, cause):
    with pytest.raises(InputError, match=cause):
        hosts.fetch_picture(f"{listed.url}/{path}")
    assert not Blob.objects.exists()


def test_an_answer_that_trickles_for_ever_is_cut_off(listed, monkeypatch):
    monkeypatch.setattr(http, "SECONDS", 0.2)
    with pytest.raises(InputError, match="did not answer within"):
        hosts.fetch_picture(f"{listed.url}/trickle")


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Images.Example.org", "images.example.org"),
        ("https://example.org/", "example.org"),
        ("example.org:80", "example.org"),
        ("example.org:8443", "example.org:8443"),
    ],
)
def test_a_host_is_kept_in_one_spelling(db, typed, kept):
    assert hosts.list_host(typed).address == kept


@pytest.mark.parametrize("typed", ["*.example.org", "example.org/photos", "two words", "example.org:port"])
def test_what_is_not_one_whole_host_cannot_be_listed(db, typed):
    with pytest.raises(InputError):
        hosts.list_host(typed)


def test_only_an_administrator_changes_the_list(owner_client, owner):
    assert owner_client.post(reverse("hosts"), {"address": "example.org"}).status_code == 403
    owner.is_superuser = True
    owner.save()
    assert (
        "Remove example.org"
        in owner_client.post(reverse("hosts"), {"address": "example.org"}, follow=True).text
    )
    owner_client.post(reverse("hosts"), {"address": "example.org", "remove": "on"})
    assert not ImageHost.objects.exists()


def test_the_page_and_the_command_search_by_an_address(owner_client, indexed, listed, capsys):
    url = f"{listed.url}/a.jpg"
    token = owner_client.post(reverse("search-fetch", args=[indexed.pk]), {"url": url}).json()["picture"]
    page = owner_client.get(reverse("search", args=[indexed.pk]), {"picture": token})
    assert page.context["hits"][0].image.name == "red/0.jpg"
    call_command("search", "hues", "--url", url, "--top", "1", "--format", "trec")
    assert capsys.readouterr().out.startswith(f"{url} Q0 red/0.jpg 1 ")
