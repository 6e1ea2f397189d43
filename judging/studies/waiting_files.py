"""A file in a study's folder that waits: for its sender to confirm an import, or for a job."""

import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import IO, ClassVar, Self

from django.conf import settings

from cbir_common.errors import InputError

KEEP_SECONDS = 24 * 3600


@dataclass(frozen=True)
class WaitingFile:
    study_id: int
    token: str

    folder: ClassVar[str]
    suffix: ClassVar[str]
    expiring: ClassVar[str] = ""
    """The suffix of the files whose age counts, if it is another."""

    @classmethod
    def new(cls, study_id: int) -> Self:
        """The study's old ones are discarded now."""
        fresh = cls(study_id, cls.new_token())
        for old in fresh.path.parent.glob(f"*{cls.expiring or cls.suffix}"):
            if time.time() - old.stat().st_mtime > KEEP_SECONDS:
                cls(study_id, old.stem).discard()
        return fresh

    @staticmethod
    def new_token() -> str:
        return str(uuid.uuid4())

    @property
    def path(self) -> Path:
        return settings.DATA_DIR / "studies" / str(self.study_id) / self.folder / f"{self.token}{self.suffix}"

    def open(self, suffix: str = "") -> IO[bytes]:
        try:
            return self.path.with_suffix(suffix or self.suffix).open("rb")
        except FileNotFoundError:
            raise InputError("This import is done, was discarded or has expired. Start it again.") from None

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
