"""What imports state about a topic besides labels: that these are all, and which images to ignore."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F, QuerySet

from cbir_common.batches import batched
from judging.studies.models import GroundTruth, Topic


class Truth(NamedTuple):
    """All that counts of it, for one topic."""

    complete_to: int = 0
    ignored: Sequence[int] = ()
    setup: str = ""

    def joined(self, other: "Truth") -> "Truth":
        ignored = sorted({*self.ignored, *other.ignored})
        return Truth(max(self.complete_to, other.complete_to), ignored, other.setup or self.setup)


NO_TRUTH = Truth()


def counting_truths() -> QuerySet[GroundTruth]:
    """Those that count. Like a label, one ends when its topic is sent back."""
    return GroundTruth.objects.filter(judge__counts=True, criteria_version__gte=F("topic__counts_from"))


def truths_of(topics: Sequence[int] | QuerySet[Topic], without: int = 0) -> dict[int, Truth]:
    """By topic id, for those that have any. `without` is a judge's id."""
    found: dict[int, Truth] = {}
    for some in [topics] if isinstance(topics, QuerySet) else batched(topics):
        rows = counting_truths().filter(topic__in=some).exclude(judge=without).order_by("pk")
        for pk, *stated in rows.values_list("topic", *Truth._fields):
            found[pk] = found[pk].joined(Truth(*stated)) if pk in found else Truth(*stated)
    return found
