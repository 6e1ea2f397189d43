"""Counts and lists in a sentence."""

from collections.abc import Sequence

_IRREGULAR = {"query": "queries", "study": "studies"}


def plural(thing: str) -> str:
    return _IRREGULAR.get(thing, f"{thing}s")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing if count == 1 else plural(thing)}"


def some(things: Sequence[object], most: int = 3) -> str:
    names = [str(thing) for thing in things]
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
