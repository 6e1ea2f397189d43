"""An import that has been read and matched, and waits in a file for its sender to confirm it."""

import json
from typing import Any, Self

import numpy as np

from cbir_common.files import replacing
from judging.studies.waiting_files import WaitingFile


class Draft(WaitingFile):
    folder, suffix = "drafts", ".npz"

    @classmethod
    def save(cls, study_id: int, preview: dict[str, Any], arrays: dict[str, Any]) -> Self:
        draft = cls.new(study_id)
        with replacing(draft.path) as file:
            np.savez(file, preview=json.dumps(preview), **arrays)
        return draft

    def arrays(self, *names: str) -> list[np.ndarray]:
        with self.open() as file, np.load(file) as stored:
            return [stored[name] for name in names]

    def preview(self) -> dict[str, Any]:
        return json.loads(self.arrays("preview")[0].item())
