import pytest

import relevue
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from cbir_site.accounts.people import create_token


@pytest.fixture
def token(transactional_db, owner):
    return create_token(owner, "tests")


@pytest.fixture
def remote(token, live_server):
    """Queued jobs are done whenever somebody asks after one."""
    server = live_server.thread.httpd
    serve = server.get_app()

    def work_first(environ, start_response):
        if environ["PATH_INFO"].startswith("/api/jobs/"):
            with live_server.turn:
                while job := Job.objects.filter(state="queued").order_by("pk").first():
                    execute(job.pk)
        return serve(environ, start_response)

    server.set_app(work_first)
    yield relevue.Client(live_server.url, token)
    server.set_app(serve)
