"""Ground truth as revisited Oxford and Paris publish it: lists of easy, hard and junk images."""

from collections.abc import Iterator
from typing import Any

from cbir_common.errors import InputError
from cbir_common.spreadsheets import quoted
from judging.evaluation import setups

Pairs = tuple[tuple[str, Any], ...]  # a JSON object, with any repeated keys


def worded_lists(documents: list[Pairs], source: str) -> Iterator[tuple[str, Any, str]]:
    """Query, image and word, from `{query: {"easy": [ids], ...}}`, from a list of such objects, where a
    query's id is its place, or from `{"gnd": that list, "imlist": names, "qimlist": names}`.
    """
    first = dict(documents[0]) if documents else {}
    names: dict[str, dict[str, Any]] = {}
    if isinstance(first.get("gnd"), list):
        queries = [(str(place), lists) for place, lists in enumerate(first["gnd"])]
        for key in ("qimlist", "imlist"):
            if isinstance(first.get(key), list):
                names[key] = {str(place): name for place, name in enumerate(first[key])}
    elif any(isinstance(first.get(word), list) for word in setups.WORDS):
        queries = [(str(place), lists) for place, lists in enumerate(documents)]
    else:
        queries = [pair for document in documents for pair in document]

    def named(key: str, place: Any) -> Any:
        if key in names and str(place) not in names[key]:
            raise InputError(f"{source} has no name in “{key}” for number {str(place)[:80]} of “gnd”.")
        return names[key][place] if key in names else place

    lists = [
        (query, word, images)
        for query, inner in queries
        if isinstance(inner, tuple)
        for word, images in inner
        if isinstance(images, list) and word != "bbx"  # the query's box
    ]
    for query, word, images in lists if any(word in setups.WORDS for _, word, _ in lists) else ():
        if word not in setups.WORDS:
            raise InputError(f"{source} has a list “{word[:80]}”. Known are {quoted([*setups.WORDS])}.")
        yield from ((str(named("qimlist", query)), named("imlist", image), word) for image in images)
