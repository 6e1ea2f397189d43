"""A statement that the database refuses is a fault of ours, and not an outage."""

from django.db import connection
from django.test import Client

from cbir_common.jobs import services
from cbir_common.jobs.work import execute
from cbir_site import health


def too_wide(*_):
    """Both databases answer this with an OperationalError."""
    connection.cursor().execute("SELECT " + ", ".join(["1"] * 3000))


def test_a_job_fails_at_once_and_names_the_error(transactional_db):
    execute((job := services.enqueue(too_wide, "Ask", {})).pk)
    job.refresh_from_db()
    assert job.state == "failed" and "OperationalError" in job.error


def test_a_page_does_not_blame_the_database(transactional_db, monkeypatch):
    monkeypatch.setattr(health, "is_served", too_wide)
    assert Client(raise_request_exception=False).get("/healthz").status_code == 500
