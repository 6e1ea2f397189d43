"""Private PostgreSQL and Redis servers on loopback, for benchmarks and for tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from typing import Self

import psycopg

from benchmarks.site import eventually, free_port


def postgres_programs() -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return Path(found).parent if found else None


def new_database(url: str, like: str = "template1") -> str:
    """The address of a new database on the same server: empty, or a copy of the one at `like`."""
    name = f"site_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}".encode())
    return f"{url.rpartition('/')[0]}/{name}"


class Postgres:
    def __init__(self, parent: Path | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="relevue-postgres-", dir=parent))
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def _run(self, program: str, *words: str, check: bool = True) -> None:
        command = [f"{postgres_programs()}/{program}", "--pgdata", str(self.folder), *words]
        subprocess.run(command, user=self.user, cwd="/", check=check, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        options += " -c random_page_cost=1.1 -c jit=off"  # as docs/running.md advises
        self._run("pg_ctl", "start", "--options", options, "--log", os.devnull)

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--mode", "immediate", check=False)

    def __enter__(self) -> Self:
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run(
            "initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis:
    """It keeps nothing on disk, so it always starts empty."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def crash(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.crash()
