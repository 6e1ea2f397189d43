import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from judging.judgments.models import PoolItem
from judging.runs.models import Engine
from judging.setup.services import create_study
from judging.studies.models import Topic
from retrieval.collections import catalogue, fetching, hosts, http, pictures, services
from retrieval.collections.catalogue import Record
from retrieval.indexes.services import ensure_indexes, statuses
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.services import rank_batch
from tests.builders import bare_study, picture_bytes, run_jobs


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        server.secrets.append(self.headers["Secret"])
        server.connections.add(self.client_address)
        time.sleep(0.01)
        name = self.path.strip("/")
        body = picture_bytes(seed=int(name)) if name.isdigit() else b"<html>"
        self.send_response(server.statuses.get(name, 200))
        self.send_header("Location", "/1")
        self.send_header("Content-Length", str(len(body) + (name == "short")))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = name in ("short", "last")

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def host(owner):
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.asked, server.secrets, server.connections, server.statuses = [], [], set(), {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        hosts.list_host(server.url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def add(collection, host, names):
    ids = catalogue.add_images(collection.pk, [Record(str(name), f"{host.url}/{name}") for name in names])
    collection.refresh_from_db()
    return ids


def test_only_pooled_pictures_are_fetched_and_only_once(collection, owner, owner_client, host):
    study = bare_study(collection, owner)
    run_jobs()
    ids = add(collection, host, range(5))
    assert add(collection, host, [4]) == {"4": ids["4"]}
    thumbnail = reverse("image-file", args=[ids["1"], "thumb"])
    stand_in = owner_client.get(thumbnail)
    assert ("fetched yet" in stand_in.text, stand_in["Cache-Control"]) == (True, "no-store")
    topic = study.topics.first()
    PoolItem.objects.bulk_create(PoolItem(topic=topic, image_id=ids[n], pooled=n != "3") for n in "123")
    for revision in (100, 101):
        Topic.objects.filter(pk=topic.pk).update(revision=revision)
        run_jobs()
        assert sorted(host.asked) == ["/1", "/2"]
    assert collection.images.get(name="1").blob.path.read_bytes() == picture_bytes(seed=1)
    assert owner_client.get(thumbnail)["Content-Type"] == "image/jpeg"
    assert collection.image_count == 29
    # Two of the reds are the fetched pictures. The three without a picture are no copies of each other.
    assert services.count_duplicates(collection) == len(services.duplicates(collection)) == 4


def test_many_pictures_share_a_few_connections(owner, host):
    add(shop := services.create_collection("shop", owner), host, range(70))
    assert fetching.want(shop.images.all()) == 70
    assert fetching.want(shop.images.all()) == 0
    run_jobs()
    assert not pictures.lacking(shop.pk).exists()
    assert len(host.asked) == 70
    assert 1 < len(host.connections) <= fetching.AT_ONCE


def test_a_study_tells_of_refused_pictures_and_listing_their_host_fetches_them(owner, admin_client, host):
    add(shop := services.create_collection("shop", owner), host, [1, 2])
    runs = reverse("runs", args=[(study := create_study("shop", shop, owner)).pk])
    hosts.unlist_host(host.url.removeprefix("http://"))
    fetching.want(shop.images.filter(name="1"))
    run_jobs()
    Engine.objects.create(study=study, name="engine")
    assert "has not listed" in admin_client.get(runs).text
    admin_client.post(reverse("hosts"), {"address": host.url})
    run_jobs()
    assert host.asked == ["/1"]
    assert "could not be fetched" not in admin_client.get(runs).text


def test_a_failure_is_shown_with_its_reason_and_can_be_tried_again(owner, owner_client, host):
    ids = add(shop := services.create_collection("shop", owner), host, [1, 2, "page", 3, "short"])
    host.statuses["1"] = 503
    with pytest.raises(InputError, match="5 images whose picture is not fetched yet"):
        ensure_indexes(shop, "color")
    owner_client.post(reverse("catalogue-fetch", args=[shop.pk]))
    run_jobs()
    page = owner_client.get(reverse("collection-catalogue", args=[shop.pk])).text
    assert all(reason in page for reason in ("status 503", "not a JPEG", "broke off"))
    assert "could" in owner_client.get(reverse("image-file", args=[ids["1"], "large"])).text
    assert "status 503" in owner_client.get(reverse("image", args=[ids["1"]])).text
    with pytest.raises(InputError, match="3 images without one"):
        pictures.require_all(shop, "A region study")

    def ranked():
        ensure_indexes(shop, "color")
        run_jobs()
        assert [status.behind for status in statuses(shop) if status.index] == [0]
        query = QueryInput([shop.images.get(name="2").blob])
        return set(rank_batch(shop, "color", [query], 10, list(ids.values())).rankings[0].ids)

    assert ranked() == {ids["2"], ids["3"]}
    host.statuses.clear()
    owner_client.post(reverse("catalogue-retry", args=[shop.pk]), {"image": ids["1"]})
    run_jobs()
    assert ranked() == {ids["1"], ids["2"], ids["3"]}


def test_a_host_that_is_not_listed_is_not_asked(owner, host):
    add(shop := services.create_collection("shop", owner), host, [1])
    hosts.unlist_host(host.url.removeprefix("http://"))
    fetching.want(shop.images.all())
    run_jobs()
    assert "has not listed" in shop.images.get().problem
    assert (host.asked, Job.objects.get().state) == ([], "done")


def test_a_redirect_neither_carries_a_secret_nor_turns_a_post_into_a_get(host):
    host.statuses |= {"same": 307, "other": 302}
    with http.Client(hosts.listed()) as client:
        assert client.request("POST", f"{host.url}/same", {}, b"", {"Secret": "s"}).status == 200
        assert host.secrets == ["s", None]
        assert client.request("POST", f"{host.url}/other", {}, b"").status == 302


def test_a_connection_that_the_host_closed_is_opened_again(host):
    with http.Client(hosts.listed()) as client:
        client.download(f"{host.url}/last")
        assert client.download(f"{host.url}/1") == picture_bytes(seed=1)
