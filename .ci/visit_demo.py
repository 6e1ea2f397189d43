"""Follows the first link of a new `relevue serve --demo`, and waits for the demo's results to show."""

import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

site, log = sys.argv[1], Path(sys.argv[2])
browser = build_opener(HTTPCookieProcessor())


def fetch(url: str, **fields: str) -> str:
    return browser.open(url, urlencode(fields).encode() or None, 60).read().decode(errors="replace")


def wait_for(what: str, check: Callable[[], object]) -> None:
    for _ in range(180):
        with suppress(OSError):
            if check():
                return
        time.sleep(1)
    sys.exit(f"Gave up waiting for {what}.")


def first_study() -> str:
    cards = re.findall(r'class="card" href="([^"]+)"', fetch(f"{site}/studies/"))
    return cards[0] if len(cards) == 3 else "/studies/"


wait_for("the server", lambda: fetch(f"{site}/healthz"))
link = re.findall(r"http\S+/join/\S+", log.read_text())[0]
token = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', fetch(link))[0]
fetch(link, csrfmiddlewaretoken=token, username="first", password1=token, password2=token)
wait_for("the demo's verdict", lambda: "is best" in fetch(site + first_study()))
fetch(f"{site}/api/openapi.json")
for page in (first_study(), "/api/docs"):
    for asset in re.findall(r'(?:src|href)="(/static/[^"]+)"', fetch(site + page)):
        fetch(site + asset)
assert "Mean average precision" in fetch(f"{site}/manual/glossary")
fetch(f"{site}/manual/results.png")
