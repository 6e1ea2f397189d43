"""Requests to a site's REST API: the token, refusals, pages and jobs."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin

import urllib3

Json = dict[str, Any]
File = str | os.PathLike[str] | tuple[str, bytes]
"""A path, or a name with its content."""

PAGE = 1000
LONGEST_PAUSE = 2.0
# Only what changes nothing is sent again. No redirect is followed, so the token goes to no other host.
RETRIES = urllib3.Retry(
    3, allowed_methods=["GET"], status_forcelist=[502, 503, 504], backoff_factor=0.3, raise_on_status=False
)


class SiteError(OSError):
    """The site refused, could not be reached, or a job failed. `status` is a refusal's HTTP status."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    def __init__(
        self,
        url: str,
        token: str,
        timeout: float = 600,
        progress: Callable[[Json], object] | None = None,
    ) -> None:
        """`timeout` is in seconds, for one answer. `progress` is given each job while it is waited for."""
        if not url.startswith(("http://", "https://")):
            raise SiteError(f"The site's address must begin with https:// or http://, unlike “{url}”.")
        if not ((token := token.strip()) and token.isascii() and token.isprintable()):
            raise SiteError("That is not a token. Make one on the site, under Your account.")
        self.url, self.timeout, self.progress = url.rstrip("/").removesuffix("/api"), timeout, progress
        self._headers = {"Authorization": f"Bearer {token}"}

    def __repr__(self) -> str:
        return f"<Relevue at {self.url}>"

    def get(self, path: str, /, **parameters: Any) -> Any:
        """`path` is what follows /api."""
        return self._json(self._request("GET", path, parameters))

    def every(self, path: str, /, **parameters: Any) -> list[Json]:
        """All pages of a list."""
        items: list[Json] = []
        while True:
            page = self.get(path, **parameters, limit=PAGE, offset=len(items))
            items += page["items"]
            if not page["items"] or len(items) >= page["count"]:
                return items

    def download(self, path: str, /, **parameters: Any) -> bytes:
        return self._request("GET", path, parameters).data

    def send(self, method: str, path: str, /, **body: Any) -> Any:
        """With a JSON body."""
        return self._json(self._request(method, path, json=body))

    def upload(self, path: str, files: Mapping[str, Iterable[File]], /, **fields: Any) -> Any:
        """Posts a form, with the files of each field."""
        form: list[Any] = _pairs(fields)
        for field, given in files.items():
            form += [
                (field, file if isinstance(file, tuple) else (Path(file).name, Path(file).read_bytes()))
                for file in given
            ]
        return self._json(self._request("POST", path, fields=form))

    def wait(self, job: Json | int, timeout: float | None = None) -> Json:
        """A job's result, once it is done. After `timeout` seconds it gives up, and the job goes on."""
        number, start = job if isinstance(job, int) else job["id"], time.monotonic()
        while (now := self.get(f"/jobs/{number}"))["state"] != "done":
            if now["state"] in ("failed", "cancelled"):
                raise SiteError(f"{now['title']}: {now['error'] or now['state']}")
            waited = time.monotonic() - start
            if timeout is not None and waited > timeout:
                raise SiteError(f"{now['title']}: still {now['state']} after {timeout:g} seconds.")
            if self.progress:
                self.progress(now)
            time.sleep(min(0.05 + waited / 10, LONGEST_PAUSE))
        return now["result"]

    def finish(self, answer: Json) -> Json:
        """An answer that may hold a `job`, with that job's result in its place."""
        job = answer.pop("job")
        return answer | (self.wait(job) if job else {})

    def _request(
        self, method: str, path: str, parameters: Json | None = None, **body: Any
    ) -> urllib3.BaseHTTPResponse:
        url = f"{self.url}/api/{path.lstrip('/')}?{urlencode(_pairs(parameters or {}))}".rstrip("?")
        deadline = time.monotonic() + self.timeout
        # The study is still taking in a large change, and has done nothing with the request.
        while (answer := self._ask(method, url, body)).status == 409 and time.monotonic() < deadline:
            time.sleep(LONGEST_PAUSE / 4)
        if place := answer.get_redirect_location():
            moved = f"{self.url} redirects to {urljoin(url, place)}. Give the site's own address."
            raise SiteError(moved, answer.status)
        if answer.status >= 300:
            refusal = self._json(answer)
            cause = refusal.get("error") if isinstance(refusal, dict) else None
            raise SiteError(str(cause or f"{self.url} answered with status {answer.status}."), answer.status)
        return answer

    def _ask(self, method: str, url: str, body: Json) -> urllib3.BaseHTTPResponse:
        """On a connection of its own: the site could close a kept one just as a POST is sent."""
        timeout = urllib3.Timeout(connect=min(self.timeout, 10), read=self.timeout)
        try:
            with urllib3.connection_from_url(url, timeout=timeout, retries=RETRIES) as pool:
                target = urllib3.util.parse_url(url).request_uri
                return pool.request(method, target, headers=self._headers, redirect=False, **body)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", None) or error
            raise SiteError(f"{self.url} cannot be reached: {cause.__cause__ or cause}") from error

    def _json(self, answer: urllib3.BaseHTTPResponse) -> Any:
        try:
            return answer.json() if answer.data or answer.status >= 300 else None
        except ValueError:
            cause = f"{self.url} answered with status {answer.status}, and not as Relevue's API does."
            raise SiteError(cause, answer.status) from None


def _pairs(values: Json) -> list[tuple[str, str]]:
    """A list repeats its name, and None is left out."""
    return [
        (name, str(one))
        for name, value in values.items()
        for one in (value if isinstance(value, list | tuple) else [value])
        if one is not None
    ]


def several(files: File | Iterable[File]) -> list[File]:
    is_named = isinstance(files, tuple) and len(files) == 2 and isinstance(files[1], bytes)
    return [files] if is_named or isinstance(files, str | os.PathLike) else list(files)  # type: ignore
