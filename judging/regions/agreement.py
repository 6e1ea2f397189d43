"""How far authors agree with each other, and what a run scores against each of them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

from judging.evaluation.agreement import wilson_interval
from judging.evaluation.regions import agreement, scores
from judging.evaluation.regions.agreement import Agreement
from judging.evaluation.regions.protocol import Protocol
from judging.regions.region_sets import RegionSet
from judging.regions.truth import Outline
from judging.runs.models import Run


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    by_image: dict[int, Agreement]

    @property
    def total(self) -> Agreement:
        return _sum(self.by_image.values())

    @property
    def alike(self) -> int:
        """Images on which every region has its partner."""
        return sum(each.share == 1 for each in self.by_image.values())

    @property
    def interval(self) -> tuple[float, float]:
        """For the share of such images, if they are a random sample."""
        return wilson_interval(self.alike, len(self.by_image))


def _sum(parts: Iterable[Agreement]) -> Agreement:
    return reduce(Agreement.plus, parts, Agreement())


def _compare(
    region_set: RegionSet, first: Mapping[int, Outline], second: Mapping[int, Outline], protocol: Protocol
) -> dict[int, Agreement]:
    shared = sorted(first.keys() & second.keys())
    ours, theirs = (region_set.regions({key: side[key] for key in shared}) for side in (first, second))
    found = agreement.by_image(region_set.layout.catalogue, ours, theirs, protocol)
    return dict.fromkeys(shared, Agreement()) | {
        region_set.layout.image_ids[at]: each for at, each in found.items()
    }


def _blind(region_set: RegionSet, author: str) -> dict[int, Outline]:
    """As they were drawn alone: a corrected copy would agree with its original for the wrong reason."""
    own = region_set.counting(author)
    return {key: each._replace(shapes=each.blind_shapes) for key, each in own.items() if each.blind_shapes}


def pairs(region_set: RegionSet, protocol: Protocol) -> list[Pair]:
    blind = {author: _blind(region_set, author) for author in region_set.authors}
    return [
        Pair(first, second, _compare(region_set, blind[first], blind[second], protocol))
        for first, second in combinations(region_set.authors, 2)
        if not blind[first].keys().isdisjoint(blind[second])
    ]


def audits(region_set: RegionSet, protocol: Protocol) -> list[Pair]:
    """Each auditor against the outlines that were the truth when the sample was drawn."""
    by_sheet = {outline.sheet_id: outline for outline in region_set.outlines}
    found = []
    for author in region_set.authors:
        own = {key: each for key, each in _blind(region_set, author).items() if each.audits in by_sheet}
        if own:
            audited = {key: by_sheet[each.audits or 0] for key, each in own.items()}
            found.append(Pair(author, "", _compare(region_set, own, audited, protocol)))
    return found


def least_agreed(compared: Iterable[Pair]) -> list[tuple[int, Agreement]]:
    by_image: dict[int, Agreement] = {}
    for pair in compared:
        for image_id, each in pair.by_image.items():
            by_image[image_id] = each.plus(by_image.get(image_id, Agreement()))
    return sorted(by_image.items(), key=by_agreement)


def by_agreement(item: tuple[int, Agreement]) -> tuple[float, float, int]:
    image_id, agreed = item
    return agreed.share, agreed.mean_iou or 1, image_id


@dataclass(frozen=True)
class Author:
    name: str
    images: int
    objects: int
    ignored: int
    counts_on: int
    ap: float | None
    shared_ap: float | None


def shared_images(region_set: RegionSet) -> set[int]:
    return set.intersection(*(set(region_set.counting(author)) for author in region_set.authors or [""]))


def authors(region_set: RegionSet, run: Run | None, protocol: Protocol) -> list[Author]:
    """`shared_ap` is on the images that all authors finished, so only the outlines differ between them."""
    counts_on, shared = (
        Counter(each.author for each in region_set.counting().values()),
        shared_images(region_set),
    )

    def row(author: str) -> Author:
        own, known, ap, shared_ap = region_set.counting(author), region_set.truth(author), None, None
        if run:
            ap = region_set.scores(run, protocol, author).summary["AP"]
        if run and shared and len(region_set.authors) > 1:
            part = {key: own[key] for key in sorted(shared)}
            shared_ap = scores.score(
                region_set.against(part, region_set.regions(part), run, protocol)
            ).summary["AP"]
        ignored = int(known.ignored.sum())
        return Author(author, len(own), len(known) - ignored, ignored, counts_on[author], ap, shared_ap)

    return [row(author) for author in region_set.authors]
