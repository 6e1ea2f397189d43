"""Writers on a SQLite file, behind one that keeps the lock."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from cbir_common.database.outages import is_outage
from cbir_site.sqlite import base


def test_only_two_threads_wait_out_a_stall(tmp_path, monkeypatch, django_db_blocker):
    monkeypatch.setattr(base, "STALL_SECONDS", 0.02)
    path, options = tmp_path / "db", {"timeout": 60, "transaction_mode": "IMMEDIATE"}
    databases = ConnectionHandler(
        {"default": {"ENGINE": "cbir_site.sqlite", "NAME": path, "OPTIONS": options}}
    )

    def write():
        with closing(databases["default"]) as database:
            database.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
            database.commit()

    with django_db_blocker.unblock(), ThreadPoolExecutor(4) as threads:
        with closing(sqlite3.connect(path)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            ended = as_completed([threads.submit(write) for _ in range(4)], timeout=60)
            for _ in range(2):
                with pytest.raises(OperationalError) as refusal:
                    next(ended).result()
                assert is_outage(refusal.value)
        assert [waiter.exception() for waiter in ended] == [None, None]
