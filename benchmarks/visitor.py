"""One person's connection to a served site, making the requests that the pages make."""

import http.client
import json
import uuid
from typing import Any
from urllib.parse import urlencode

from benchmarks.site import Site

CSRF = "a" * 32

ENROL = """
import json
from django.contrib.auth.models import User
from django.test import Client
from judging.studies.models import Study
from judging.setup.members import set_role
people = []
for number in range({count}):
    user = User.objects.get_or_create(username=f"{role}-{{number}}")[0]
    set_role(Study.objects.get(pk={study}), user, "{role}")
    (client := Client()).force_login(user)
    people.append((user.pk, client.cookies["sessionid"].value))
print(json.dumps(people))
"""


class Refused(Exception):
    pass


class Visitor:
    def __init__(self, site: Site, user_id: int, session: str) -> None:
        self.user_id = user_id
        self.connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
        self.headers = {"Cookie": f"sessionid={session}; csrftoken={CSRF}", "X-CSRFToken": CSRF}

    def request(self, method: str, path: str, body: bytes | None = None, **headers: str) -> bytes:
        try:
            self.connection.request(method, path, body, self.headers | headers)
            response = self.connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise Refused(f"{path}: {error!r}") from error
        if response.status >= 400:
            raise Refused(f"{path}: {response.status} {content[:300]!r}")
        return content

    def get(self, path: str) -> bytes:
        return self.request("GET", path)

    def submit(self, path: str, /, **fields: object) -> bytes:
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, urlencode(fields, doseq=True).encode(), **kind)

    def post(self, path: str, body: object) -> Any:
        kind = {"Content-Type": "application/json", "Accept": "application/json"}
        return json.loads(self.request("POST", path, json.dumps(body).encode(), **kind))

    def tiles(self, study: int, topic: int) -> list[str]:
        return [
            tile["tile"] for tile in self.post(f"/studies/{study}/topics/{topic}/judge/page", {})["tiles"]
        ]

    def mark(self, tile: str, verdict: str = "relevant", key: str = "") -> str:
        """Returns the key once the server has acknowledged it."""
        return self._send({key or uuid.uuid4().hex: tile}, verdict)[0]

    def mark_all(self, tiles: list[str], verdict: str) -> list[str]:
        return self._send({uuid.uuid4().hex: tile for tile in tiles}, verdict)

    def _send(self, tiles: dict[str, str], verdict: str) -> list[str]:
        marks = [
            {"key": key, "tile": tile, "verdict": verdict, "version": 1, "seconds": 1}
            for key, tile in tiles.items()
        ]
        if refused := self.post("/judge/marks", {"user": self.user_id, "marks": marks})["refused"]:
            raise Refused(str(refused))
        return list(tiles)


def enrol(site: Site, study: int, count: int, role: str = "assessor") -> list[Visitor]:
    people = json.loads(site.python(ENROL.format(study=study, count=count, role=role)))
    return [Visitor(site, user_id, session) for user_id, session in people]


def stored_keys(site: Site) -> list[str]:
    code = "from judging.judgments.models import Judgment as J\n"
    return site.python(code + "print(*(key.hex for key in J.objects.values_list('key', flat=True)))").split()
