"""What a category does on the Search page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cbir_common.errors import InputError
from judging.learning.categories import Categories, Group
from judging.learning.models import Profile
from retrieval.collections.models import Image
from retrieval.engine import methods
from retrieval.search.address import Address
from retrieval.search.request import Ids, SearchRequest
from retrieval.search.services import Hit

AUTOMATIC = "auto"
LIKELY = 0.5


@dataclass(frozen=True)
class Category:
    """A profile was learned from photos. So it steers a search by photos, and only narrows any other."""

    categories: Categories
    by_photos: bool
    profile: Profile | None = None
    recognised: Group | None = None

    @classmethod
    def read(cls, address: Address, categories: Categories) -> Self:
        wanted, by_photos = address.params.get("topic"), not (address.has_sketch or address.ask.text)
        if wanted == AUTOMATIC and address.ask and by_photos and categories.first:
            recognised = categories.recognise(address.ask)
            return cls(categories, by_photos, recognised.profile, recognised)
        if not wanted or wanted == AUTOMATIC:
            return cls(categories, by_photos)
        profile = categories.profile_of(int(wanted)) if wanted.isdecimal() and len(wanted) < 18 else None
        if not profile:
            raise InputError("The link's category has no profile yet, or is not open to you. Choose another.")
        return cls(categories, by_photos, profile)

    @property
    def steers(self) -> bool:
        return bool(self.profile) and self.by_photos

    def apply(self, search: SearchRequest) -> SearchRequest:
        if not self.profile:
            return search
        model = self.categories.model(self.profile)
        if self.steers:
            return replace(search, method=methods.parse(self.profile.method), model=model, radius=None)
        if not model:
            raise InputError(
                f"“{self.profile.topic}” cannot pick out its pictures yet. Choose another category."
            )
        ids = self.categories.opened(self.profile).search.corpus.ids
        return replace(search, among=ids[self.categories.chances([self.profile], ids)[0] >= LIKELY])

    def likeliest_first(self, ids: Ids) -> Ids:
        if not self.profile:
            return ids
        return ids[np.argsort(-self.categories.chances([self.profile], ids)[0], kind="stable")]

    def likeliest(self, count: int) -> list[Image]:
        if not self.profile:
            return []
        first = self.likeliest_first(self.categories.opened(self.profile).search.corpus.ids)[:count].tolist()
        images = Image.objects.in_bulk(first)
        return [images[image] for image in first]


class Section(NamedTuple):
    title: str
    hits: list[tuple[int, Hit]]
    """Each with its rank among all the results."""


def sections(hits: Sequence[Hit], categories: Categories | None) -> list[Section]:
    """The category of the best result comes first."""
    if not (hits and categories and categories.distinct):
        return [Section("", list(enumerate(hits, 1)))] if hits else []
    groups = categories.groups(np.array([hit.image.pk for hit in hits], np.int64))
    found = sorted(
        (one for one in groups if len(one.places)), key=lambda one: (not one.profile, one.places[0])
    )
    return [Section(one.title, [(at + 1, hits[at]) for at in one.places.tolist()]) for one in found]
