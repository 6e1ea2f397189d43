"""Asking listed hosts only, within limits on redirects, size and time.

The address is parsed once, and the host that was checked is the one connected to. No proxy or cookie is used.
"""

import re
import socket
import ssl
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection, IncompleteRead
from typing import NamedTuple, Self
from urllib.parse import quote, urljoin, urlsplit

from cbir_common.errors import InputError

MAX_BYTES = 50 << 20
MAX_REDIRECTS = 5
SECONDS = 15.0
PORTS = {"http": 80, "https": 443}
REPEATING_REDIRECTS = (307, 308)
REDIRECTS = (301, 302, 303, *REPEATING_REDIRECTS)


class NoAnswerError(InputError):
    """The host could not be reached, broke off or took too long. Another try may work."""


class Answer(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes
    host: str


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


def listed_target(url: str, listed: Collection[str], how: str = "The address is on") -> Target:
    target = target_of(url)
    if target.address not in listed:
        raise InputError(f"{how} {target.address}, which an administrator has not listed as an allowed host.")
    return target


class Client:
    """Keeps its connections open until it is closed. It serves one thread, and does not use the database."""

    def __init__(self, listed: Collection[str], seconds: float | None = None) -> None:
        self.listed, self.seconds = listed, seconds or SECONDS
        self._connections: dict[tuple[str, str], HTTPConnection] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def download(self, url: str) -> bytes:
        answer = self.request("GET", url, {"Accept": "image/*"})
        if answer.status != 200:
            raise InputError(f"{answer.host} answered with the status {answer.status}, and no image.")
        return answer.body

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        secret_headers: Mapping[str, str] | None = None,
    ) -> Answer:
        """The answer, whatever its status. A redirect never carries the secret headers.

        A redirect that would turn the request into a GET, and so into another question, is not followed.
        """
        deadline = time.monotonic() + self.seconds
        followed = REDIRECTS if method == "GET" else REPEATING_REDIRECTS
        plain = {"User-Agent": "Relevue", **headers}
        target, sent = listed_target(url, self.listed), {**plain, **(secret_headers or {})}
        for _ in range(MAX_REDIRECTS + 1):
            with self._explained(target, deadline):
                answer = self._ask(target, method, sent, body, deadline)
            if answer.status not in followed:
                return answer
            with suppress(ValueError):
                url = urljoin(url, answer.headers.get("Location", ""))
            target, sent = listed_target(url, self.listed, "The address redirects to"), plain
        raise InputError(f"The address redirects more than {MAX_REDIRECTS} times.")

    def _ask(
        self, target: Target, method: str, headers: Mapping[str, str], body: bytes | None, deadline: float
    ) -> Answer:
        connection = self._connection(target)
        reused = connection.sock is not None
        try:
            with _cut_off_at(deadline, connection):
                connection.request(method, target.path, body, headers)
                with connection.getresponse() as response:
                    if (response.length or 0) > MAX_BYTES or len(
                        read := response.read(MAX_BYTES + 1)
                    ) > MAX_BYTES:
                        raise InputError(f"The answer is larger than the limit of {MAX_BYTES >> 20} MB.")
                    if response.length:
                        raise IncompleteRead(b"")
                    return Answer(response.status, response.headers, read, target.address)
        except BaseException as error:
            connection.close()
            # A host may close a connection that was idle, and only the next request finds out.
            if (
                reused
                and isinstance(error, ConnectionError | ssl.SSLEOFError)
                and time.monotonic() < deadline
            ):
                return self._ask(target, method, headers, body, deadline)
            raise

    def _connection(self, target: Target) -> HTTPConnection:
        key = target.scheme, target.address
        if key not in self._connections:
            self._connections[key] = (
                HTTPSConnection(target.host, target.port, context=_tls())
                if target.scheme == "https"
                else HTTPConnection(target.host, target.port)
            )
        return self._connections[key]

    @contextmanager
    def _explained(self, target: Target, deadline: float) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, HTTPException, ValueError) as error:
            if time.monotonic() < deadline:
                # The error's own text is left out, because it can quote a secret header.
                cause = getattr(error, "strerror", None) or "its answer broke off or is not valid HTTP"
                raise NoAnswerError(f"Nothing could be fetched from {target.address}: {cause}.") from None
        if time.monotonic() >= deadline:
            raise NoAnswerError(f"{target.address} did not answer within {self.seconds:g} seconds.")


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than a request."""
    return ssl.create_default_context()


@contextmanager
def _cut_off_at(deadline: float, connection: HTTPConnection) -> Iterator[None]:
    def left() -> float:
        return max(deadline - time.monotonic(), 0.001)

    if connection.sock is None:
        connection.timeout = left()
        connection.connect()
    connection.sock.settimeout(left())
    # A socket's timeout starts again with every byte, so a trickle has to be cut off from outside.
    timer = threading.Timer(left(), _hang_up, [connection.sock])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
