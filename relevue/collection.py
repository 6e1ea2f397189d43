"""The client's view of a collection."""

import io
import os
from collections.abc import Iterable
from typing import Any

from relevue.connection import Connection, File, Json, several


class Collection:
    def __init__(self, site: Connection, about: Json) -> None:
        self.id, self.name = about["id"], about["name"]
        self._site, self._path = site, f"/collections/{self.id}"

    def __repr__(self) -> str:
        return f"<Collection {self.id}: {self.name}>"

    def images(self) -> list[Json]:
        return self._site.every(f"{self._path}/images")

    def add_images(self, files: File | Iterable[File]) -> Json:
        """Pictures or zip files. Only a zip file keeps folders in the names."""
        return self._site.wait(self._site.upload(f"{self._path}/images", {"files": several(files)}))

    def import_catalogue(self, files: File | Iterable[File], preview: bool = False, **columns: Any) -> Json:
        """A CSV file with any pictures that it names. `id`, `picture`, `title` and `shown` name columns."""
        given = {"files": several(files)}
        if preview:
            return self._site.upload(f"{self._path}/catalogue/preview", given, **columns)
        return self._site.wait(self._site.upload(f"{self._path}/catalogue", given, **columns))

    def show_fields(self, *names: str) -> None:
        """The catalogue's fields that assessors see."""
        self._site.send("PUT", f"{self._path}/shown-fields", shown_fields=names)

    def fetch_pictures(self, everything: bool = False) -> Json:
        """Tries again those that failed, or fetches all that the catalogue names."""
        return self._site.wait(self._site.send("POST", f"{self._path}/fetch", everything=everything))

    def import_vectors(self, name: str, vectors: Any, names: Any) -> Json:
        """An array with a row for every image, and the image name of each row. Either may be a path."""
        return self._site.upload(f"{self._path}/vectors", vector_files(vectors, names, "names"), name=name)

    def index(self, *methods: str) -> None:
        self._site.finish(self._site.send("POST", f"{self._path}/indexes", methods=methods or ["classic"]))

    def search(self, files: File | Iterable[File] = (), **options: Any) -> Json:
        """By pictures, by `images` of the collection or by a `text`, with the API's other options."""
        return self._site.upload(f"{self._path}/search", {"files": several(files)}, **options)


def vector_files(
    vectors: Any, names: str | os.PathLike[str] | Iterable[object], field: str
) -> dict[str, list[File]]:
    """Either may be a path instead. `field` is what the site calls the names."""
    if not isinstance(vectors, str | os.PathLike):
        import numpy as np

        np.save(array := io.BytesIO(), vectors, allow_pickle=False)
        vectors = "the array", array.getvalue()
    if isinstance(names, str | os.PathLike):
        return {"vectors": [vectors], field: [names]}
    return {"vectors": [vectors], field: [(f"the list of {field}", "\n".join(map(str, names)).encode())]}
