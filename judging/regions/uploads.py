"""Annotation files that wait in the data folder: first for their sender's yes, then for their job."""

import json
import uuid
import zipfile
from pathlib import Path
from typing import Self

from cbir_common.files import replacing
from judging.evaluation.regions.formats import files
from judging.studies.waiting_files import WaitingFile


class Upload(WaitingFile):
    folder, suffix, expiring = "uploads", ".zip", ".json"

    @classmethod
    def save(cls, study_id: int, given: files.Files) -> Self:
        upload = cls.new(study_id)
        with replacing(upload.path) as file, zipfile.ZipFile(file, "w") as archive:
            for member, data in given.items():
                archive.writestr(member, data)
        return upload

    @staticmethod
    def new_token() -> str:
        return uuid.uuid4().hex

    @property
    def _note(self) -> Path:
        """It is there for as long as the upload is unconfirmed."""
        return self.path.with_suffix(self.expiring)

    def hold(self, name: str, scored: bool) -> None:
        with replacing(self._note) as file:
            file.write(json.dumps([name, scored]).encode())

    def held_as(self) -> tuple[str, bool]:
        with self.open(self.expiring) as file:
            name, scored = json.load(file)
        return name, scored

    def release(self) -> None:
        self._note.unlink(missing_ok=True)

    def discard(self) -> None:
        """Files that a job is waiting for stay."""
        if self._note.exists():
            self.release()
            super().discard()

    def read(self) -> files.Files:
        with self.open() as file:
            return files.from_streams([(self.path.name, file)])
