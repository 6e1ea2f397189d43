"""A whole site as one zip file."""

import os
import shutil
import sqlite3
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from tqdm import tqdm

from cbir_common.database.schema import applied_migrations
from cbir_common.errors import InputError
from cbir_common.files import replacing
from cbir_site.backup import database
from retrieval.collections.models import Collection, Image

T = TypeVar("T")

DATABASE = "relevue.sqlite3"
SECRET = "secret-key"
LOST = "lost-pictures.txt"
FOLDERS = ("indexes", "studies", "models", "images")
"""What changes soonest comes first. Thumbnails are made again when they are asked for."""


def _progress(items: Iterable[T], title: str) -> Iterable[T]:
    return tqdm(items, title, unit="file", leave=False, disable=not sys.stderr.isatty())


def backup(target: Path) -> list[str]:
    """The database goes first. A file is always written before its row, so none that it names is missed.

    Returns the digests of pictures that the site had lost already. The rest can still be restored.
    """
    if target.exists():
        raise InputError(f"{target} exists. Choose a new name, so that no earlier backup is lost.")
    data = settings.DATA_DIR
    if not applied_migrations():
        raise InputError(f"There is no site in {data} to back up. Check RELEVUE_DATA and DATABASE_URL.")
    with tempfile.TemporaryDirectory(dir=data) as scratch, replacing(target) as file:
        os.fchmod(file.fileno(), 0o600)
        database.dump(dumped := Path(scratch, DATABASE))
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.write(dumped, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)
            archive.write(data / SECRET, SECRET)
            for folder in FOLDERS:
                for names in _progress(list(_units(data / folder)), f"Packing {folder}"):
                    _pack(archive, names)
            with closing(sqlite3.connect(dumped)) as rows:
                held = rows.execute(f"SELECT blob_id FROM {Image._meta.db_table} WHERE blob_id IS NOT NULL")
                named = {digest for (digest,) in held}
            if lost := sorted(named - {name.rpartition("/")[2] for name in archive.namelist()}):
                archive.writestr(LOST, "\n".join(lost))
    return lost


def _units(top: Path) -> Iterator[list[str]]:
    """What is of use only as a whole: each folder of an index, even an empty one, and any other file.

    Each is given by its name in the archive: making a Path costs as much as packing a small file.
    """
    for folder, subfolders, files in os.walk(top):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        inside = os.path.relpath(folder, settings.DATA_DIR)
        names = [f"{inside}/{name}" for name in files if not name.startswith(".")]
        if top.name != "indexes":
            yield from ([name] for name in names)
        elif names or not subfolders:
            yield names or [f"{inside}/"]


def _pack(archive: zipfile.ZipFile, names: list[str]) -> None:
    """All or none: an index that is replaced meanwhile is left out, and is built again after a restore."""
    if names[0].endswith("/"):
        archive.mkdir(names[0])
        return
    with ExitStack() as stack, suppress(FileNotFoundError):
        files = [
            stack.enter_context(open(f"{settings.DATA_DIR}/{name}", "rb", buffering=0)) for name in names
        ]
        for name, file in zip(names, files, strict=True):
            with archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member)


def restore(source: Path) -> None:
    """Nothing is in place until the whole archive has been unpacked and checked."""
    data = settings.DATA_DIR
    if (
        User.objects.exists()
        or Collection.objects.exists()
        or any((data / name).exists() for name in FOLDERS)
    ):
        raise InputError(
            f"The site in {data} is not empty. Restore into a new data folder and an empty database."
        )
    with tempfile.TemporaryDirectory(dir=data) as name:
        _unpack(source, scratch := Path(name))
        database.upgrade(scratch)
        with database.opened(scratch / DATABASE), ExitStack() as undo:
            _check_pictures(source, scratch)
            for folder in filter(Path.exists, (scratch / folder for folder in FOLDERS)):
                undo.callback(shutil.rmtree, folder.rename(data / folder.name))
            os.sync()
            database.load()
            undo.pop_all()
        (scratch / SECRET).chmod(0o600)
        os.replace(scratch / SECRET, data / SECRET)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            if not {DATABASE, SECRET} <= set(archive.namelist()):
                raise InputError(f"{source} is not a Relevue backup.")
            needed, free = (
                sum(member.file_size for member in archive.infolist()),
                shutil.disk_usage(folder).free,
            )
            if needed > free:
                raise InputError(f"{source} unpacks to {needed:,} bytes, and the disk has {free:,} free.")
            for member in _progress(archive.infolist(), "Unpacking"):
                archive.extract(member, folder)  # drops any part of a name that would lead out of the folder
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is damaged, or is not a Relevue backup: {error}.") from error


def _check_pictures(source: Path, unpacked: Path) -> None:
    packed = {name for _, _, names in os.walk(unpacked / "images") for name in names}
    if (unpacked / LOST).exists():
        packed.update((unpacked / LOST).read_text().split())
    for digest in (
        Image.objects.using(database.FILE).exclude(blob=None).values_list("blob", flat=True).iterator()
    ):
        if digest not in packed:
            raise InputError(f"{source} lacks the picture {digest}, so nothing was restored.")
