"""What the demo's studies share: a collection of pictures that were made here, so their truth is known."""

from collections.abc import Iterable
from io import BytesIO
from typing import NamedTuple

from PIL.Image import Image

from judging.studies.models import Study
from retrieval.collections import blobs, catalogue
from retrieval.collections.models import Collection
from retrieval.collections.services import create_collection

JUDGE = "known from how the pictures were made"


class Source(NamedTuple):
    name: str
    about: str

    def study(self) -> Study | None:
        """The description tells it from somebody's own collection of this name."""
        return Study.objects.filter(collection__name=self.name, collection__description=self.about).first()

    def fill(self, records: Iterable[catalogue.Record]) -> tuple[Collection, dict[str, int]]:
        """The new collection, and its images' ids by name."""
        collection = create_collection(self.name, description=self.about)
        return collection, catalogue.add_images(collection.pk, records)


def stored(picture: Image) -> str:
    """The picture's digest."""
    picture.save(encoded := BytesIO(), "JPEG", quality=90)
    return blobs.keep(encoded.getvalue()).digest
