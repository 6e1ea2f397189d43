"""An import that has been read and matched, and waits in a file for its sender to confirm it."""

import json
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings

from cbir_common.errors import InputError
from cbir_common.files import replacing

KEEP_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Draft:
    study_id: int
    token: str

    @classmethod
    def save(cls, study_id: int, preview: dict[str, Any], arrays: dict[str, Any]) -> "Draft":
        draft = cls(study_id, str(uuid.uuid4()))
        for other in draft.path.parent.glob("*.npz"):
            if time.time() - other.stat().st_mtime > KEEP_SECONDS:
                other.unlink(missing_ok=True)
        with replacing(draft.path) as file:
            np.savez(file, preview=json.dumps(preview), **arrays)
        return draft

    @property
    def path(self) -> Path:
        return settings.DATA_DIR / "studies" / str(self.study_id) / "drafts" / f"{self.token}.npz"

    def arrays(self, *names: str) -> list[np.ndarray]:
        try:
            with np.load(self.path) as stored:
                return [stored[name] for name in names]
        except FileNotFoundError:
            raise InputError("This import is done, was discarded or has expired. Start it again.") from None

    def preview(self) -> dict[str, Any]:
        return json.loads(self.arrays("preview")[0].item())

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
