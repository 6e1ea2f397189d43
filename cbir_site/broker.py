"""The embedded broker: kombu's SQLAlchemy transport on a SQLite file of its own."""

import fcntl
import os
from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy
from sqlalchemy import create_engine, event
from sqlalchemy.exc import IntegrityError


class Channel(sqlalchemy.Channel):
    def _engine_from_config(self) -> Any:
        engine = create_engine(self.connection.client.hostname, connect_args={"timeout": 20})
        os.register_at_fork(before=engine.dispose)  # a connection to SQLite must not cross a fork

        @event.listens_for(engine, "connect")
        def tune(connection: Any, _record: object) -> None:
            # Job rows are the truth, so a message lost to a power cut is simply sent again.
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")

        return engine

    def _open(self) -> Any:
        # kombu looks for its tables and then makes them, which fails when processes start together.
        with open(settings.DATA_DIR / "broker.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return super()._open()

    def _get_or_create(self, queue: str) -> Any:
        try:
            return super()._get_or_create(queue)
        except IntegrityError:  # another process has made it just now
            self.session.rollback()
            return super()._get_or_create(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        message = super()._get(queue)
        # kombu only hides delivered rows, and the file would grow without end.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return message

    def close(self) -> None:
        super().close()
        if self._session:  # kombu leaves it open, and the pool would run dry
            self._session.close()


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.1
