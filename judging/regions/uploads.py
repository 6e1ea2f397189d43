"""Annotation files that wait in the data folder: first for their sender's yes, then for their job."""

import json
import time
import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from cbir_common.errors import InputError
from cbir_common.files import replacing
from judging.evaluation.regions.formats import files

KEEP_SECONDS = 24 * 3600
GONE = "This import is done, was discarded or has expired. Start it again."


@dataclass(frozen=True)
class Upload:
    study_id: int
    token: str

    @classmethod
    def save(cls, study_id: int, given: files.Files) -> "Upload":
        upload = cls(study_id, uuid.uuid4().hex)
        for note in upload.path.parent.glob("*.json"):
            if time.time() - note.stat().st_mtime > KEEP_SECONDS:
                cls(study_id, note.stem).discard()
        with replacing(upload.path) as file, zipfile.ZipFile(file, "w") as archive:
            for member, data in given.items():
                archive.writestr(member, data)
        return upload

    @property
    def path(self) -> Path:
        return settings.DATA_DIR / "studies" / str(self.study_id) / "uploads" / f"{self.token}.zip"

    @property
    def _note(self) -> Path:
        """It is there for as long as the upload is unconfirmed."""
        return self.path.with_suffix(".json")

    def hold(self, name: str, scored: bool) -> None:
        with replacing(self._note) as file:
            file.write(json.dumps([name, scored]).encode())

    def held_as(self) -> tuple[str, bool]:
        try:
            name, scored = json.loads(self._note.read_bytes())
        except FileNotFoundError:
            raise InputError(GONE) from None
        return name, scored

    def release(self) -> None:
        self._note.unlink(missing_ok=True)

    def discard(self) -> None:
        """Files that a job is waiting for stay."""
        if self._note.exists():
            self.release()
            self.path.unlink(missing_ok=True)

    def read(self) -> files.Files:
        if not self.path.exists():
            raise InputError(GONE)
        return files.from_path(self.path)
