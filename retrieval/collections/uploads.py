"""Files on their way in. A browser sends a large drop in several requests, which gather in one folder."""

import json
import shutil
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from cbir_common.errors import InputError
from cbir_common.files import replacing
from cbir_common.web import Request

KEEP_SECONDS = 7 * 24 * 3600
TOP_FOLDER = "top-folder"


def upload_name(user: User, token: str) -> str:
    """The browser picks the token; the user's id keeps one person out of another's upload."""
    try:
        return f"{user.pk}-{uuid.UUID(token).hex}"
    except ValueError as error:
        raise InputError("The upload has no valid id. Reload the page and try again.") from error


def folder_of(upload: str = "") -> Path:
    return settings.DATA_DIR / "uploads" / upload


def receive(upload: str, named_files: Iterable[tuple[str, UploadedFile]]) -> None:
    """Files are kept under names of our own, so a sender's name never becomes a path."""
    manifest = {}
    for name, file in named_files:
        manifest[key := uuid.uuid4().hex] = name
        with replacing(folder_of(upload) / key, durable=False) as target:
            shutil.copyfileobj(file, target)
    with replacing(folder_of(upload) / f"{time.time_ns()}.json") as target:
        target.write(json.dumps(manifest).encode())


def files(upload: str) -> list[tuple[Path, str]]:
    manifests = sorted(folder_of(upload).glob("*.json"))
    return [
        (path.parent / key, name) for path in manifests for key, name in json.loads(path.read_text()).items()
    ]


def name_top_folder(upload: str, name: str) -> None:
    """The dropped folder, which the files' names leave out."""
    with replacing(folder_of(upload) / TOP_FOLDER) as target:
        target.write(name.encode())


def top_folder(upload: str) -> str:
    path = folder_of(upload) / TOP_FOLDER
    return path.read_bytes().decode() if path.exists() else ""


def discard(upload: str) -> None:
    shutil.rmtree(folder_of(upload), ignore_errors=True)


def discard_abandoned() -> None:
    for folder in folder_of().glob("*"):
        if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
            discard(folder.name)


def named_files(request: Request) -> list[tuple[str, UploadedFile]]:
    """The files of a drop. Django keeps only base names, so their paths come in a field of their own."""
    files = request.FILES.getlist("files")
    names = request.POST.getlist("names")
    if len(names) != len(files):
        names = [file.name or "" for file in files]
    return list(zip(names, files, strict=True))
