"""A real `relevue serve` on a scratch data folder, for benchmarks and for tests."""

import os
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from benchmarks.harness import RELEVUE, ROOT

T = TypeVar("T")

SIGN_IN = """
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.get_or_create(username={name!r}, defaults={{"is_superuser": {admin}}})[0])
print(client.cookies[settings.SESSION_COOKIE_NAME].value)
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check: Callable[[], T], seconds: float = 120, pause: float = 0.1) -> T:
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(pause)
    return value


class Site:
    """Commands work at once; `with site:` also serves it."""

    def __init__(self, data: Path, env: Mapping[str, str] | None = None, demo: bool = False) -> None:
        self.data = data
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = data.with_name(f"{data.name}.log")
        self.flags = ["--demo"] if demo else []
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")
        }
        own = {"RELEVUE_DATA": str(data), "DJANGO_SETTINGS_MODULE": "cbir_site.settings"}
        self.env = inherited | own | dict(env or {})

    def run(self, *words: object) -> str:
        done = subprocess.run([*RELEVUE, *map(str, words)], env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def python(self, code: str) -> str:
        """Runs code inside the site, with the checkout importable, and returns what it printed."""
        return self.run(
            "shell",
            "--no-imports",
            "-c",
            f"from cbir_common.database.schema import migrate\nmigrate()\n{code}",
        )

    def session(self, name: str = "administrator", admin: bool = True) -> str:
        """The `sessionid` cookie of a user, who is made if new."""
        return self.python(SIGN_IN.format(name=name, admin=admin)).strip()

    def is_healthy(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        try:
            return urllib.request.urlopen(f"{self.url}/healthz", timeout=10).status == 200
        except OSError:
            return False

    def __enter__(self) -> Self:
        with self.log.open("a") as log:
            command = [*RELEVUE, "serve", "--port", str(self.port), *self.flags]
            self.process = subprocess.Popen(command, env=self.env, cwd=ROOT, stdout=log, stderr=log)
        try:
            eventually(self.is_healthy)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.process.send_signal(signal.SIGTERM)
        self.process.wait()
