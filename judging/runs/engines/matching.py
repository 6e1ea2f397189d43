"""Finding the study's images for an engine's ids, and adding those that its answers supply."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from urllib.parse import urljoin

from django.db import transaction

from cbir_common.batches import batched
from judging.evaluation.names import Names
from judging.runs.models import UNKNOWN_IMAGE, Engine
from judging.studies.locks import lock
from judging.studies.models import Study
from retrieval.collections import catalogue
from retrieval.collections.catalogue import Record

LOOSE_UP_TO = 200_000
"""Matching loosely holds every name in memory. A larger collection is matched exactly."""


def picture_address(engine: Engine, record: Record) -> str:
    """Always a web address, so that an answer cannot name a file on this server."""
    try:
        address = urljoin(engine.url.partition("?")[0], record.address) if record.address else ""
    except ValueError:
        return ""
    return address[: catalogue.MAX_TEXT_LENGTH] if address.startswith(("http://", "https://")) else ""


def ranking(ids: Iterable[str], images: Mapping[str, int]) -> list[int]:
    """An unknown id keeps its rank. Two spellings can name one image, which counts in its first place."""
    first = dict.fromkeys(images.get(name, name) for name in ids)
    return [image if isinstance(image, int) else UNKNOWN_IMAGE for image in first]


class Matcher:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.study = engine, engine.study
        self._seen: dict[str, int | None] = {}

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        """The image of each id that the study knows. As in a file, it may lack folder and extension."""
        ids = set(ids)
        for part in batched([name for name in ids if name not in self._seen]):
            exact = dict(self.study.all_images.filter(name__in=part).values_list("name", "pk"))
            self._seen |= {name: exact.get(name) or self._loosely(name) for name in part}
        return {name: image for name in ids if (image := self._seen[name])}

    def find_or_add(self, records: Sequence[Record]) -> dict[str, int]:
        found = self.find(record.name for record in records)
        if not self.engine.picture_path:
            return found
        new = [
            one._replace(address=picture_address(self.engine, one))
            for one in records
            if one.name not in found
        ]
        if added := catalogue.add_images(self.study.collection_id, new):
            _grow(self.study, max(added.values()))
            self._seen |= added
        return found | added

    def _loosely(self, name: str) -> int | None:
        found = self._names.find(name)
        return min(found) if len(found) == 1 else None

    @cached_property
    def _names(self) -> Names:
        loose = not self.engine.picture_path and self.study.collection.image_count <= LOOSE_UP_TO
        return Names(self.study.all_images.values_list("name", "pk") if loose else ())


@transaction.atomic
def _grow(study: Study, last_image_id: int) -> None:
    """Earlier runs stay comparable: that they did not find these images is part of their score."""
    lock(study)
    study.refresh_from_db(fields=["last_image_id"])
    if last_image_id > study.last_image_id:
        study.runs.filter(last_image_id=study.last_image_id).update(last_image_id=last_image_id)
        study.last_image_id = last_image_id
        study.save(update_fields=["last_image_id"])
