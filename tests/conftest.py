import gc
import random
import threading
from contextlib import closing, nullcontext
from dataclasses import replace

import pytest
from django.contrib.auth.models import Permission, User
from hypothesis import settings as hypothesis_settings
from PIL import Image

from benchmarks.servers import Redis, new_database
from benchmarks.site import Site
from retrieval.engine.descriptors import siglip, tone
from tests import builders, sites
from tests.builders import HUES
from tests.requirements import POSTGRES

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """Or each full collection of garbage walks all the libraries that the tests have imported."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    """On PostgreSQL, only what uses a database is run again."""
    if POSTGRES:
        uses = {"db", "transactional_db", "site", "lab"}
        items[:] = [
            item for item in items if uses & set(item.fixturenames) or item.get_closest_marker("django_db")
        ]


@pytest.fixture(autouse=True)
def same_draws():
    """The order of judging is drawn from `random`."""
    random.seed(0)


@pytest.fixture
def data_folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    return settings.DATA_DIR


@pytest.fixture
def owner(db, data_folder):
    user = User.objects.create_user("owner")
    user.user_permissions.add(Permission.objects.get(codename="add_collection"))
    return user


@pytest.fixture
def owner_client(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def collection(owner, tmp_path):
    return builders.make_collection(builders.picture_folder(tmp_path / "hues"), owner)


@pytest.fixture
def study(collection, owner):
    return builders.make_study(collection, owner, depth=10)


@pytest.fixture
def site(request, tmp_path):
    """An empty site for commands. `with site:` serves it. Under the mark `unmigrated` it has no tables."""
    migrated = not request.node.get_closest_marker("unmigrated")
    if not POSTGRES:
        yield (sites.sqlite_site if migrated else Site)(tmp_path / "site")
        return
    with Redis() as redis:
        database = sites.migrated_database() if migrated else new_database(POSTGRES)
        yield Site(tmp_path / "site", {"DATABASE_URL": database, "REDIS_URL": redis.url})


@pytest.fixture(scope="session")
def live_server(live_server):
    """In memory, SQLite has one connection for all threads, so they must take turns with it."""
    server = live_server.thread.httpd
    live_server.turn, serve = nullcontext() if POSTGRES else threading.Lock(), server.get_app()

    def serve_in_turn(environ, start_response):
        with live_server.turn, closing(serve(environ, start_response)) as response:
            return list(response)

    server.set_app(serve_in_turn)
    return live_server


@pytest.fixture
def browser():
    # Not kept between tests: Django refuses database calls while Playwright's event loop is open.
    from tests.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture
def hue_words(monkeypatch):
    """Stands in for the neural model, which has tests of its own: `tone`, taught the names of three hues."""

    def encode_text(texts, fitted):
        return tone.encode([tone.describe(Image.new("RGB", (1, 1), HUES[text])) for text in texts], fitted)

    monkeypatch.setattr(
        siglip, "DESCRIPTOR", replace(tone.DESCRIPTOR, name="siglip", encode_text=encode_text)
    )
