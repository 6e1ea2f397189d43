"""The REST API from Python. Answers are the API's JSON, and a method that starts a job waits for it."""

from collections.abc import Iterable
from typing import Any

from relevue.collection import Collection
from relevue.connection import Connection, File, Json, SiteError
from relevue.study import Study


class Client(Connection):
    """A site, seen with a token's roles. `get`, `every`, `send` and `upload` reach any address of the API."""

    def collections(self) -> list[Json]:
        return self.every("/collections")

    def collection(self, which: int | str) -> Collection:
        """By its id or its name."""
        return Collection(self, self._find("/collections", "collection", which))

    def create_collection(self, name: str, description: str = "") -> Collection:
        return Collection(self, self.send("POST", "/collections", name=name, description=description))

    def studies(self) -> list[Json]:
        return self.every("/studies")

    def study(self, which: int | str) -> Study:
        """By its id or its name."""
        return Study(self, self._find("/studies", "study", which))

    def create_study(
        self, name: str, collection: Collection | int, scale: Iterable[str] | None = None, **settings: Any
    ) -> Study:
        """`scale` names the grades from 0 up. Other settings: `threshold`, `depth`, and `kind="regions"`."""
        settings |= {"scale": list(scale)} if scale else {}
        number = collection if isinstance(collection, int) else collection.id
        return Study(self, self.send("POST", "/studies", name=name, collection_id=number, **settings))

    def import_data_set(self, file: File, **options: Any) -> Study:
        """Options: `name`, and the `collection_id` of a collection that has the images."""
        return self.study(self.wait(self.upload("/data-sets", {"file": [file]}, **options))["study_id"])

    def _find(self, path: str, what: str, which: int | str) -> Json:
        every = self.every(path)
        found = [one for one in every if str(one["id"]) == str(which)]
        found = found or [one for one in every if one["name"] == which]
        if not found:
            raise SiteError(f"There is no {what} “{which}”, or it has not been shared with you.", 404)
        if len(found) > 1:
            ids = " or ".join(str(one["id"]) for one in found)
            raise SiteError(f"More than one {what} is named “{which}”. Give its id: {ids}.")
        return found[0]
