"""Filling an engine's request with a query, which stays text in the address, JSON and query syntax."""

import base64
import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from cbir_common.errors import InputError
from judging.runs.models import Engine
from judging.studies.models import Query

PLACEHOLDER = re.compile(r"\{\{\s*([\w:]+)\s*\}\}")
BARE_COUNT = re.compile(r'("(?:[^"\\]|\\.)*")|\{\{\s*count\s*\}\}')
UPLOAD = re.compile(r"(?:([\w.-]+)=)?\{\{\s*picture\s*\}\}")
"""A body that is the picture itself, or a form with it as the one file."""
KINDS = {"JPEG": "image/jpeg", "PNG": "image/png", "WEBP": "image/webp"}
JPEG_SIDE = 1600


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


def _lucene(text: str) -> str:
    escaped = re.sub(r'[-+&|!(){}\[\]^"~*?:\\/=]', r"\\\g<0>", re.sub("[<>]", " ", text))
    return re.sub(r"\b(AND|OR|NOT)\b", lambda operator: operator[0].lower(), escaped)


def _words(text: str) -> str:
    """Meilisearch has no escapes. Quotes make a phrase, and a minus before a word leaves the word out."""
    return re.sub(r"(?<!\w)-+", " ", text.replace('"', " ")).strip()


def _picture(query: Query) -> tuple[bytes, str]:
    """Its bytes and their media type. A region, or a file that few engines read, is sent as a JPEG."""
    from PIL import Image, UnidentifiedImageError

    from retrieval.search.inputs.query_inputs import shown

    if not query.blob:
        return b"", ""
    if not query.region:
        with suppress(UnidentifiedImageError), Image.open(query.blob.path, formats=list(KINDS)) as opened:
            return query.blob.path.read_bytes(), KINDS.get(opened.format or "", "image/jpeg")
    shown(query.blob, query.region and tuple(query.region), JPEG_SIDE).save(
        made := BytesIO(), "JPEG", quality=90
    )
    return made.getvalue(), "image/jpeg"


def _form(field: str, content: bytes, kind: str) -> tuple[bytes, str]:
    boundary, name = uuid.uuid4().hex, f"query.{kind.rpartition('/')[2]}"
    about = f'Content-Disposition: form-data; name="{field}"; filename="{name}"\r\nContent-Type: {kind}'
    body = f"--{boundary}\r\n{about}\r\n\r\n".encode() + content + f"\r\n--{boundary}--\r\n".encode()
    return body, f"multipart/form-data; boundary={boundary}"


VALUES: dict[str, Callable[[Query], str]] = {
    "query": lambda query: query.text,
    "query:lucene": lambda query: _lucene(query.text),
    "query:words": lambda query: _words(query.text),
    "picture": lambda query: base64.b64encode(_picture(query)[0]).decode(),
    "name": lambda query: query.name,
}


class Template:
    """Making one checks it."""

    def __init__(self, engine: Engine) -> None:
        self.url, body = engine.url, engine.body.strip()
        self.used = set(PLACEHOLDER.findall(f"{self.url} {body}"))
        if unknown := self.used - {*VALUES, "count"}:
            known = ", ".join(f"{{{{{name}}}}}" for name in [*VALUES, "count"])
            raise InputError(f"There is no placeholder {{{{{min(unknown)}}}}}. There are: {known}.")
        if not self.used & VALUES.keys():
            raise InputError("The request never sends the query. Put {{query}} or {{picture}} where it goes.")
        if "{" in urlsplit(self.url).netloc or "picture" in PLACEHOLDER.findall(self.url):
            raise InputError("A placeholder cannot stand in the host, nor {{picture}} in the address.")
        self.upload = UPLOAD.fullmatch(body)
        self.body = "" if self.upload else body
        if self.body:
            try:
                self._json(1, lambda text: text)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f'The body is not valid JSON: {error}. A query goes inside quotes: "{{{{query}}}}".'
                ) from None

    @property
    def sends_text(self) -> bool:
        return any(name.startswith(("query", "name")) for name in self.used)

    @property
    def sends_pictures(self) -> bool:
        return bool(self.used & {"picture", "name"})

    def filled(self, query: Query, count: int) -> Request:
        def value(placeholder: re.Match[str]) -> str:
            return str(count) if placeholder[1] == "count" else VALUES[placeholder[1]](query)

        def in_address(placeholder: re.Match[str]) -> str:
            # Dots too, or a query of two would climb the path.
            return quote(value(placeholder), safe="").replace(".", "%2E")

        url, headers = PLACEHOLDER.sub(in_address, self.url), {"Accept": "application/json"}
        if self.upload:
            body, kind = _picture(query)
            if field := self.upload[1]:
                body, kind = _form(field, body, kind)
        elif self.body:
            filled = self._json(count, lambda text: PLACEHOLDER.sub(value, text))
            body, kind = json.dumps(filled).encode(), "application/json"
        else:
            return Request("GET", url, headers, None)
        return Request("POST", url, headers | {"Content-Type": kind}, body)

    def _json(self, count: int, fill: Callable[[str], str]) -> Any:
        """The JSON is parsed before a query goes into its strings, so no query can change its shape."""

        def filled(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: filled(value) for key, value in part.items()}
            if isinstance(part, list):
                return [filled(value) for value in part]
            return fill(part) if isinstance(part, str) else part

        return filled(json.loads(BARE_COUNT.sub(lambda found: found[1] or str(count), self.body)))
