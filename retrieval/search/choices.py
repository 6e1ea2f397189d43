"""The methods that a collection can be searched by, for any page that offers them."""

from dataclasses import dataclass

from retrieval.collections.models import Collection
from retrieval.engine.presets import PRESETS
from retrieval.indexes.services import statuses


@dataclass(frozen=True)
class Choice:
    name: str
    summary: str
    indexed: bool
    is_descriptor: bool
    missing: str | None = None
    lacking: int = 0
    """How many images its imported vectors leave out. No job can make up for those."""

    @property
    def group(self) -> str:
        return "Ready" if self.indexed else "Not installed" if self.missing else "Needs an index"


def method_choices(collection: Collection) -> list[Choice]:
    """Presets, then descriptors, then imported vectors."""
    known = {status.name: status for status in statuses(collection)}
    presets = (
        Choice(
            name,
            preset.summary,
            all(known[part].usable for part in preset.weights),
            False,
            next(filter(None, (known[part].missing for part in preset.weights)), None),
        )
        for name, preset in PRESETS.items()
    )
    single = (
        Choice(one.name, one.summary, one.usable, True, one.missing, one.behind if one.imported else 0)
        for one in known.values()
    )
    return [*presets, *single]
