"""What becomes of a file whose name the collection already has for other bytes.

Cameras reuse names, so such a file is usually another photo, and goes into a folder named after its source.
But where most of its source is here already, it is a changed copy of an image, and images never change.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from cbir_common.batches import batched
from cbir_common.encodings import decoded
from retrieval.collections.models import Image
from retrieval.collections.sources import Entry, tidy_name

CHANGED = "it has changed since its folder was added. To keep both versions, add this file by itself"
SAME_PICTURE = "the collection already has this picture under this name, with other metadata"
NAME_TAKEN = "the collection already has a different image with this name"
NAME_OF_A_ROW = "a row of the catalogue has this name. Import the catalogue together with its pictures"
A_TABLE = "a spreadsheet, not a picture. If it lists the pictures, drop it on the Catalogue tab"
ALREADY_HERE = (CHANGED, SAME_PICTURE, NAME_TAKEN, NAME_OF_A_ROW)


def mark_repeats(entries: Iterable[Entry]) -> list[Entry]:
    """The first source to bring a name gets it, whichever batch ends first."""
    seen: set[str] = set()
    marked = []
    for entry in entries:
        marked.append(entry._replace(repeat=entry.name in seen))
        seen.add(entry.name)
    return marked


def is_held(entry: Entry, twins: Iterable[str], contested: bool) -> bool:
    """Whether the file is one of `twins`, the images with its bytes. A contested one may be in a folder."""
    return any(
        entry.name in (twin, _ungarbled(twin)) or (contested and twin.endswith(f"/{entry.name}"))
        for twin in twins
    )


def _ungarbled(name: str) -> str:
    """Release 1.0 read the names in many zip files as code page 437, and its images keep those names."""
    return name if name.isascii() else tidy_name(decoded(name.encode("cp437", "replace"), "cp437"))


def settle(
    collection_id: int, clashes: Sequence[Entry], unchanged: Counter[int]
) -> tuple[list[Entry], list[Entry]]:
    """The files that move into a folder, and the changed ones. `unchanged` is counted by source."""
    by_source = defaultdict(list)
    for entry in clashes:
        by_source[entry.source].append(entry)
    moved: list[Entry] = []
    changed: list[Entry] = []
    promised: set[str] = set()
    for source, entries in sorted(by_source.items()):
        if unchanged[source] > len(entries):
            changed += entries
        else:
            moved += _placed(collection_id, entries, promised)
    return moved, changed


def _placed(collection_id: int, entries: Sequence[Entry], promised: set[str]) -> list[Entry]:
    """In the first of dogs, dogs (2), … that has room for them all."""
    images = Image.objects.filter(collection=collection_id)
    placed: list[Entry] = []
    numbers = count(1)
    while entries:
        number = next(numbers)
        folder = entries[0].source_name + (f" ({number})" if number > 1 else "")
        tried = [entry._replace(folder=folder) for entry in entries]
        names = [entry.full_name for entry in tried]
        if promised.isdisjoint(names) and not any(
            images.filter(name__in=part).exists() for part in batched(names)
        ):
            # Loose files, and a zip file's members, can repeat a name among themselves.
            entries = []
            for entry in tried:
                (entries if entry.full_name in promised else placed).append(entry)
                promised.add(entry.full_name)
    return placed
