"""Reading settings from environment variables, so that a bad one is named in one line."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import dj_database_url

from cbir_common.errors import InputError

T = TypeVar("T")


def variable(name: str, default: str, read: Callable[[str], T]) -> T:
    try:
        return read(os.environ.get(name) or default)
    except (ValueError, KeyError, OSError) as error:
        raise InputError(f"{name} cannot be used: {error}") from error


def data_folder(text: str) -> Path:
    folder = Path(text).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"this user may not write to {folder}")
    return folder


def database(url: str) -> dict[str, Any]:
    config = dict(dj_database_url.parse(url, conn_max_age=None, conn_health_checks=True))
    # Django turns prepared statements off; cbir_common.database.statements uses them.
    return config | {"OPTIONS": {"prepare_threshold": 5, **cast(dict[str, Any], config.get("OPTIONS", {}))}}
