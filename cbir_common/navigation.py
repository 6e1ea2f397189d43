"""The tabs of a study or a collection, and the pages that its last tab, More, lists."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    label: str
    url_name: str
    purpose: str = ""
    also: str = ""
    """Pages belong here whose URL name starts with `url_name`, or with one of these words."""

    def closeness(self, url_name: str) -> int:
        starts = (self.url_name, *self.also.split())
        return max((len(start) for start in starts if url_name.startswith(start)), default=0)


@dataclass(frozen=True)
class Navigation:
    tabs: Sequence[Place]
    more: Mapping[str, Sequence[Place]]
    """What the last tab lists, under headings."""

    def locate(self, url_name: str) -> tuple[Place, Place]:
        """The tab of a page and the place that it belongs to, which differ only under More."""
        listed = [place for group in self.more.values() for place in group]
        place = max([*self.tabs, *listed], key=lambda one: one.closeness(url_name))
        return place if place in self.tabs else self.tabs[-1], place

    def more_without(self, url_names: Collection[str]) -> list[tuple[str, list[Place]]]:
        groups = [
            (heading, [place for place in places if place.url_name not in url_names])
            for heading, places in self.more.items()
        ]
        return [(heading, places) for heading, places in groups if places]
