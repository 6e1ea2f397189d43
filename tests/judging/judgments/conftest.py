from types import SimpleNamespace

import pytest

from judging.judgments import queue
from tests.judging.judgments.assessors import Assessor


@pytest.fixture
def grid(transactional_db, live_server, study, monkeypatch):
    """An assessor's grid, in pages of four. Hold `grid.turn` to use the database while a browser is open."""
    monkeypatch.setattr(queue, "PAGE_SIZE", 4)
    # Playwright's event loop makes Django take the test for asynchronous code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    topic, assessor = study.topics.get(title="red"), Assessor(study, "assessor")
    return SimpleNamespace(
        topic=topic,
        assessor=assessor,
        session=assessor.client.cookies["sessionid"].value,
        url=f"{live_server.url}{topic.get_absolute_url()}judge/",
        turn=live_server.turn,
    )


@pytest.fixture
def proxy(live_server):
    """While `proxy.answer` is a (status, type, body), it answers for paths that end in `proxy.path`."""
    server, state = live_server.thread.httpd, SimpleNamespace(path="/marks", answer=None, answered=0)
    serve = server.get_app()

    def in_front(environ, start_response):
        if not (answer := state.answer) or not environ["PATH_INFO"].endswith(state.path):
            return serve(environ, start_response)
        environ["wsgi.input"].read()
        state.answered += 1
        start_response(answer[0], [("Content-Type", answer[1])])
        return [answer[2].encode()]

    server.set_app(in_front)
    yield state
    server.set_app(serve)
