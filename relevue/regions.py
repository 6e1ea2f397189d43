"""The client's view of a region study's own parts."""

from collections.abc import Iterable, Mapping
from typing import Any

from relevue.connection import Connection, File, Json, several


class Regions:
    def __init__(self, site: Connection, study_path: str) -> None:
        self._site, self._path = site, f"{study_path}/regions"

    def add_classes(self, *names: str) -> list[Json]:
        return self._site.send("POST", f"{self._path}/classes", names=names)

    def import_truth(self, files: File | Iterable[File], **options: Any) -> Json:
        """Options: `name`, `preview`, and `answers` to what the files leave unsaid, as {"corners": "0"}."""
        return self._import("truth", files, **options)

    def import_detections(self, files: File | Iterable[File], **options: Any) -> Json:
        """Takes what `import_truth` takes."""
        return self._import("detections", files, **options)

    def scores(self, **options: Any) -> Json:
        """Options: `run`, `protocol`, `shapes`, `iou`, `confidence` and `author`."""
        return self._site.get(f"{self._path}/scores", **options)

    def export(self, format: str = "coco", **options: Any) -> bytes:
        """The truth, or with `run`, an id, that run's detections."""
        return self._site.download(f"{self._path}/export", format=format, **options)

    def _import(
        self,
        holds: str,
        files: File | Iterable[File],
        answers: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Json:
        stated = [f"{question}={answer}" for question, answer in (answers or {}).items()]
        path, given = f"{self._path}/import", {"files": several(files)}
        return self._site.finish(self._site.upload(path, given, holds=holds, answers=stated, **options))
