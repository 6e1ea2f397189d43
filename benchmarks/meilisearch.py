"""A private Meilisearch on loopback, for benchmarks and for tests."""

import json
import os
import secrets
import shutil
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from benchmarks.site import eventually, free_port

HOW_TO_INSTALL = "micromamba create --prefix /opt/meilisearch --channel conda-forge meilisearch"


def meilisearch_program() -> str | None:
    return shutil.which("meilisearch", path=os.pathsep.join([os.environ["PATH"], "/opt/meilisearch/bin"]))


class Meilisearch:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self.key = folder, free_port(), secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}

    def call(self, method: str, path: str, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, content, self.headers, method=method)
        with urllib.request.urlopen(request, timeout=60) as answer:
            return json.load(answer)

    def index(self, name: str, documents: list[dict[str, Any]], **settings: object) -> None:
        self.call("PATCH", f"/indexes/{name}/settings", settings)
        task = self.call("POST", f"/indexes/{name}/documents?primaryKey=id", documents)["taskUid"]
        eventually(lambda: self.call("GET", f"/tasks/{task}")["finishedAt"])
        if error := self.call("GET", f"/tasks/{task}")["error"]:
            raise RuntimeError(error)

    def _is_up(self) -> bool:
        with suppress(OSError):
            return self.call("GET", "/health")["status"] == "available"
        return False

    def __enter__(self) -> Self:
        if not (program := meilisearch_program()):
            raise RuntimeError(f"Meilisearch is needed: {HOW_TO_INSTALL}")
        self.folder.mkdir()
        options = ["--no-analytics", "--http-addr", f"127.0.0.1:{self.port}", "--master-key", self.key]
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen([program, *options], cwd=self.folder, stdout=quiet, stderr=quiet)
        try:
            eventually(self._is_up)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.process.terminate()
        self.process.wait()
