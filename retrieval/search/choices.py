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
    return [*presets, *(Choice(s.name, s.summary, s.usable, True, s.missing) for s in known.values())]
