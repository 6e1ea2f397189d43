"""Finding near copies of labelled images. A feedback run that has seen the one has seen the other."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from PIL import Image

from cbir_common.batches import batched
from retrieval.collections.blobs import rendition
from retrieval.engine import copies, picture
from retrieval.engine.search import Search

NEIGHBOURS = 24
MISSES = 2
"""Copies lead an image's neighbours, so the comparing stops after this many that are other pictures."""


def near_copies(
    search: Search,
    digests: Mapping[int, str],
    labelled: Sequence[Collection[int]],
    progress: Callable[[int, int], None],
) -> list[set[int]]:
    """For each set of image ids, the other images among `digests` that show the same picture as one in it."""
    holders = defaultdict(set)
    for place, images in enumerate(labelled):
        for image in images:
            holders[image].add(place)
    corpus, alike = search.corpus, _comparer()
    search = replace(search, allowed=corpus.mask(list(digests)))
    found: list[set[int]] = [set() for _ in labelled]
    parts = list(batched(corpus.rows_of(sorted(holders)).tolist(), 256))
    for done, rows in enumerate(parts, 1):
        rankings = search.rank([corpus.query([row]) for row in rows], NEIGHBOURS + 1)
        for image, ranking in zip(corpus.ids[rows].tolist(), rankings, strict=True):
            misses = 0
            for other in corpus.ids[ranking.rows].tolist():
                if not (lacking := holders[image] - holders[other]):
                    continue
                if alike(*sorted((digests[image], digests[other]))):
                    for place in lacking:
                        found[place].add(other)
                elif (misses := misses + 1) == MISSES:
                    break
        progress(done, len(parts))
    return found


def _comparer() -> Callable[[str, str], bool]:
    @lru_cache(maxsize=1500)
    def small(digest: str) -> Image.Image:
        return picture.decode(rendition(digest, "thumb"), copies.SIDE)

    return cache(lambda first, second: copies.are_copies(small(first), small(second)))
