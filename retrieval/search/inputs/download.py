"""Downloading one file from listed hosts only, within limits on redirects, size and time.

The address is parsed once, and the host that was checked is the one connected to. No proxy, cookie or
credential is used.
"""

import re
import socket
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from cbir_common.errors import InputError

MAX_BYTES = 50 << 20
MAX_REDIRECTS = 5
SECONDS = 15.0
PORTS = {"http": 80, "https": 443}
REDIRECTS = (301, 302, 303, 307, 308)


class Target(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str

    @property
    def address(self) -> str:
        """As the list of hosts spells it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == PORTS[self.scheme] else f"{host}:{self.port}"


def target_of(url: str) -> Target:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme in PORTS and re.fullmatch(r"[\w.:-]{1,253}", host) and "@" not in parts.netloc:
            path = quote(f"{parts.path or '/'}?{parts.query}".removesuffix("?"), safe="%/?:@!$&'()*+,;=[]")
            return Target(parts.scheme, host, parts.port or PORTS[parts.scheme], path)
    raise InputError(f"“{url[:200]}” is not an http or https address with a host and no user name.")


def download(url: str, listed: Collection[str]) -> bytes:
    deadline = time.monotonic() + SECONDS
    for hops in range(MAX_REDIRECTS + 1):
        target = target_of(url)
        if target.address not in listed:
            how = "The address redirects to" if hops else "The address is on"
            raise InputError(
                f"{how} {target.address}, which an administrator has not listed as an image host."
            )
        with _response(target, deadline) as response:
            if response.status not in REDIRECTS:
                return _body(response, target)
            url = urljoin(url, response.getheader("Location", ""))
    raise InputError(f"The address redirects more than {MAX_REDIRECTS} times.")


def _body(response: HTTPResponse, target: Target) -> bytes:
    if response.status != 200:
        raise InputError(f"{target.address} answered with the status {response.status}, and no image.")
    if (response.length or 0) > MAX_BYTES or len(content := response.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError(f"The file at that address is larger than the limit of {MAX_BYTES >> 20} MB.")
    return content


@contextmanager
def _response(target: Target, deadline: float) -> Iterator[HTTPResponse]:
    def left() -> float:
        return max(deadline - time.monotonic(), 0.001)

    kind = HTTPSConnection if target.scheme == "https" else HTTPConnection
    try:
        with closing(kind(target.host, target.port, timeout=left())) as connection:
            connection.connect()
            # A socket's timeout starts again with every byte, so a trickle has to be cut off from outside.
            timer = threading.Timer(left(), _hang_up, [connection.sock])
            timer.start()
            try:
                connection.request("GET", target.path, headers={"Accept": "image/*", "User-Agent": "Relevue"})
                with connection.getresponse() as response:
                    yield response
            finally:
                timer.cancel()
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        if time.monotonic() < deadline:
            cause = getattr(error, "strerror", None) or "its answer is not valid HTTP"
            raise InputError(f"The image could not be fetched from {target.address}: {cause}.") from error
    if time.monotonic() >= deadline:
        raise InputError(f"{target.address} did not send the image within {SECONDS:g} seconds.")


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
