"""Storing pictures, and serving copies of them that carry no metadata."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING

from django.conf import settings
from django.http import Http404, HttpResponse
from django.template.defaultfilters import filesizeformat

from cbir_common.errors import InputError
from cbir_common.files import replacing
from retrieval.collections import decoding
from retrieval.collections.models import Blob, blob_path

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

SIDES = {"thumb": 400, "large": 1600, "full": None}
KEEP_UNUSED_DAYS = 180
"""For a picture that nothing refers to. It is long, because the address of a search names its pictures."""
JPEG_MAX_SIDE = 65_500
# Above this, decoding when a grid is first shown would be felt.
EAGER_THUMBNAIL_PIXELS = 2_000_000


def read_limited(file: IO[bytes], size: int) -> bytes:
    from retrieval.engine.formats.frames import MAX_BYTES

    if size > MAX_BYTES:
        raise InputError(f"larger than the limit of {filesizeformat(MAX_BYTES)} for one picture")
    return file.read(size)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write(content: bytes, digest: str) -> Blob:
    """Checks that the bytes are a whole picture and stores them. The row is returned unsaved."""
    from retrieval.engine import picture

    width, height = picture.inspect(BytesIO(content))
    blob = Blob(digest=digest, width=width, height=height, size=len(content))
    if not renew(digest):
        with replacing(blob.path) as file:
            file.write(content)
    if width * height > EAGER_THUMBNAIL_PIXELS:
        rendition(digest, "thumb")
    return blob


@contextmanager
def _lock(mode: int) -> Iterator[None]:
    with open(settings.DATA_DIR / "images.lock", "a+b") as file:
        fcntl.flock(file, mode)
        yield


def renew(digest: str) -> bool:
    """Marks a picture's file as just used, which keeps it from being removed. False if there is none."""
    with _lock(fcntl.LOCK_SH), suppress(FileNotFoundError):
        os.utime(blob_path(digest))
        return True
    return False


def used_since(digest: str, moment: float) -> bool:
    try:
        return blob_path(digest).stat().st_mtime > moment
    except FileNotFoundError:
        return False


def remove_files(digests: Iterable[str], unused_since: float) -> None:
    for digest in digests:
        # Under the lock, a file is either renewed before this look at it, or found gone and written again.
        with _lock(fcntl.LOCK_EX):
            if blob_path(digest).exists() and not used_since(digest, unused_since):
                blob_path(digest).unlink()
        for size in SIDES:
            rendition_path(digest, size).unlink(missing_ok=True)
        shutil.rmtree(crops_folder(digest), ignore_errors=True)


def keep(content: bytes) -> Blob:
    """Stores a picture that belongs to no collection, such as a query."""
    blob = write(content, digest_of(content))
    Blob.objects.bulk_create([blob], ignore_conflicts=True)
    return blob


def store(file: IO[bytes], size: int, name: str) -> Blob:
    try:
        return keep(read_limited(file, size))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def rendition_path(digest: str, size: str) -> Path:
    return settings.DATA_DIR / "thumbnails" / size / digest[:2] / f"{digest}.jpg"


def crops_folder(digest: str) -> Path:
    return settings.DATA_DIR / "thumbnails" / "crops" / digest[:2] / digest


def rendition(digest: str, size: str) -> Path:
    path, side = rendition_path(digest, size), SIDES[size] or JPEG_MAX_SIDE
    if not is_made(path):
        from retrieval.engine.picture import decode

        make(path, digest, side, lambda: decode(blob_path(digest), side), 85 if size == "thumb" else 90)
    return path


def is_made(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def make(path: Path, digest: str, side: int, draw: Callable[[], "Picture"], quality: int) -> None:
    """Keeps what `draw` makes of a stored picture, which it decodes with its longer edge at most `side`."""
    from retrieval.engine.picture import room_for

    with room_for(blob_path(digest), side):
        if not is_made(path):
            drawn = draw()
            drawn.info.clear()
            with replacing(path, durable=False) as file:
                drawn.save(file, "JPEG", quality=quality)


def respond(digest: str, size: str) -> HttpResponse:
    """The caller has checked that the person may see this picture."""
    if size not in SIDES:
        raise Http404
    return decoding.respond(lambda: rendition(digest, size))
