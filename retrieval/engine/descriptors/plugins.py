"""Descriptors that other installed packages offer through an entry point."""

import logging
import re
from functools import cache
from importlib.metadata import entry_points

from retrieval.engine.descriptors.base import Descriptor

GROUP = "relevue.descriptors"
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
"""Names appear in methods, addresses and folder names."""

logger = logging.getLogger(__name__)


@cache
def installed() -> dict[str, Descriptor]:
    """A package that is at fault is reported and left out, so that it cannot take the rest down."""
    found = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            found[entry.name] = _checked(entry.name, entry.load())
        except Exception as error:
            logger.warning("The descriptor “%s” (%s) is left out: %s", entry.name, entry.value, error)
    return found


def _checked(name: str, descriptor: object) -> Descriptor:
    if not isinstance(descriptor, Descriptor) or descriptor.name != name:
        raise TypeError("the entry point must be a Descriptor of that name")
    if not (NAME.fullmatch(name) and NAME.fullmatch(descriptor.extractor.name)):
        raise ValueError("its name and its extractor's may hold only small letters, digits, - and _")
    return descriptor
