"""An engine's or a model's secret headers. No page, export or backup reads their hidden file."""

import json
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from django.conf import settings

from cbir_common.errors import InputError
from cbir_common.files import replacing
from retrieval.collections.http import target_of

MAX_HEADERS = 10
NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
VALUE = re.compile(r"[!-~][ -~]{0,7999}")
RESERVED = {"host", "content-length", "transfer-encoding", "connection", "accept-encoding"}
SHORTEST_HIDDEN = 4


class Holder(Protocol):
    @property
    def study_id(self) -> int: ...

    @property
    def secret_file(self) -> str: ...


def same_host(url: str, other: str) -> bool:
    """A secret follows its address only this far."""
    return target_of(url)[:3] == target_of(other)[:3]


def check(headers: Mapping[str, str]) -> None:
    """The messages quote nothing, since a secret may have been typed in the wrong place."""
    if len(headers) > MAX_HEADERS:
        raise InputError(f"An engine has at most {MAX_HEADERS} secret headers.")
    for number, (name, value) in enumerate(headers.items(), 1):
        if not (NAME.fullmatch(name) and VALUE.fullmatch(value)):
            raise InputError(
                f"Secret header {number} is not like “Authorization: Bearer KEY”, in plain letters."
            )
        if name.lower() in RESERVED:
            raise InputError(f"Relevue sets the header {name} itself.")


def _path(study_id: int, file_name: str) -> Path:
    return settings.DATA_DIR / "studies" / str(study_id) / ".secrets" / file_name


def write(study_id: int, headers: Mapping[str, str]) -> str:
    """A new file each time, so that a secret and the address that it is for change in one step."""
    with replacing(_path(study_id, name := uuid.uuid4().hex)) as file:
        os.fchmod(file.fileno(), 0o600)
        file.write(json.dumps(dict(headers)).encode())
    return name


def read(holder: Holder) -> dict[str, str]:
    try:
        return (
            json.loads(_path(holder.study_id, holder.secret_file).read_bytes()) if holder.secret_file else {}
        )
    except FileNotFoundError:
        raise InputError(
            f"The secret headers of “{holder}” are gone, as after restoring a backup. Enter them again."
        ) from None


def remove(study_id: int, file_name: str) -> None:
    if file_name:
        _path(study_id, file_name).unlink(missing_ok=True)


def hidden(text: str, headers: Mapping[str, str]) -> str:
    """For whatever is shown of an answer, since an engine may quote the request that it got."""
    for value in headers.values():
        words = value.split()
        # A first word such as "Bearer" only names the kind of key.
        for word in words[1:] if len(words) > 1 and words[0].isalpha() else words:
            secret = word.rstrip(";,")
            for spelling in {secret, json.dumps(secret)[1:-1], secret.replace("/", "\\/")}:
                text = text.replace(spelling, "[secret]") if len(spelling) >= SHORTEST_HIDDEN else text
    return text
