"""Methods and their spelling: `classic`, `color:0.6+texture:0.4`, `vlad+color/geometry`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from cbir_common.errors import InputError
from retrieval.engine import descriptors, rerankers
from retrieval.engine.metric import distances, trigen
from retrieval.engine.presets import PRESETS

DEFAULT = "classic"
IMPORTED = "imported."
"""Starts the name of vectors that a researcher brought, which only their collection knows."""
MAX_LENGTH = 400

_TERM = re.compile(
    r"(?P<name>[\w.-]+)(?:@(?P<distance>[\w.-]+)(?:~(?P<tolerance>[^:]+))?)?(?::(?P<weight>.+))?", re.ASCII
)


@dataclass(frozen=True)
class Part:
    descriptor: str
    weight: float = 1.0
    distance: str | None = None
    tolerance: float | None = None

    @property
    def key(self) -> str:
        distance = f"@{self.distance}" if self.distance else ""
        tolerance = "" if self.tolerance is None else f"~{self.tolerance:g}"
        return self.descriptor + distance + tolerance

    @property
    def objection(self) -> str | None:
        """Why the distance cannot compare this descriptor, as far as that is known without its vectors."""
        if not self.distance or self.descriptor.startswith(IMPORTED):
            return None
        descriptor = descriptors.get(self.descriptor)
        if descriptor.layout != "dense":
            return f"A distance compares real vectors, and {self.descriptor} is made of words or bits."
        if descriptor.signed and self.distance in distances.FOR_HISTOGRAMS:
            return (
                f"The distance “{self.distance}” compares histograms, but there are negative values in "
                f"{self.descriptor}. Choose a descriptor such as rgb, or a distance such as l1."
            )
        return None


@dataclass(frozen=True)
class Method:
    """Made by `parse`, so that methods which rank alike are equal and are spelled alike."""

    parts: tuple[Part, ...]
    rerank: str | None = None

    @property
    def weights(self) -> dict[str, float]:
        return {part.key: part.weight for part in self.parts}

    @property
    def descriptors(self) -> list[str]:
        return list(dict.fromkeys(part.descriptor for part in self.parts))

    def with_weights(self, weights: Mapping[str, float]) -> "Method":
        parts = (replace(part, weight=float(weights.get(part.key, 0))) for part in self.parts)
        return Method(_normalised(parts), self.rerank)

    def check(self) -> None:
        for part in self.parts:
            if part.objection:
                raise InputError(part.objection)

    def __str__(self) -> str:
        return self._blend() + (f"/{self.rerank}" if self.rerank else "")

    def _blend(self) -> str:
        for name in PRESETS:
            if self.parts == _normalised(_preset(name)):
                return name
        if len(set(self.weights.values())) == 1:
            return "+".join(self.weights)
        return "+".join(f"{key}:{weight:g}" for key, weight in self.weights.items())


def parse(text: str, rerank: str | None = None) -> Method:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A method is at most {MAX_LENGTH} characters long.")
    tight = re.sub(r"\s*([:+/@~])\s*", r"\1", text.strip().lower())
    blend, _, named = tight.partition("/")
    rerank = (rerank or "").strip().lower()
    if named and rerank and named != rerank:
        raise InputError(f"A method has one re-ranking, but both “{named}” and “{rerank}” were asked for.")
    if named or rerank:
        rerankers.get(named or rerank)
    # A plus typed into an address bar arrives as a space.
    terms = re.split(r"\+|\s+", blend)
    return Method(_normalised(part for term in terms for part in _parts(term)), named or rerank or None)


def distances_for(descriptor: str, chosen: str | None = None) -> dict[str, str]:
    """Summaries by name of the distances to offer with a descriptor."""
    offered = distances.choices(chosen).items()
    return {name: summary for name, summary in offered if not Part(descriptor, distance=name).objection}


def _parts(term: str) -> list[Part]:
    match = _TERM.fullmatch(term)
    if not match:
        problem = f"“{term}” cannot be part of a method" if term else "The method lacks a descriptor"
        raise InputError(f"{problem}. Write, for example, classic or color:0.6+texture:0.4.")
    name, distance = match["name"], match["distance"]
    weight = _number(match["weight"] or "1", f"The weight of {name}")
    if name in PRESETS and not distance:
        return _preset(name, weight)
    tolerance = _number(match["tolerance"], f"The tolerance of {name}") if match["tolerance"] else None
    return [_part(name, weight, distance, tolerance)]


def _part(name: str, weight: float, distance: str | None, tolerance: float | None) -> Part:
    if not (name.startswith(IMPORTED) or descriptors.exists(name)):
        choices = ", ".join([*([] if distance else PRESETS), *descriptors.names()])
        raise InputError(f"There is no descriptor “{name}”. Choose from: {choices}.")
    if not distance:
        return Part(name, weight)
    tolerance = None if tolerance is None else trigen.checked_tolerance(tolerance)
    return Part(name, weight, distances.get(distance).name, tolerance)


def _preset(name: str, weight: float = 1.0) -> list[Part]:
    return [Part(descriptor, weight * share) for descriptor, share in PRESETS[name].weights.items()]


def _number(text: str, what: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 1e9:
        raise InputError(f"{what} must be a number from 0 upwards, such as 0.4, not “{text}”.")
    return number


def _normalised(parts: Iterable[Part]) -> tuple[Part, ...]:
    merged: dict[Part, float] = defaultdict(float)
    for part in parts:
        merged[replace(part, weight=1.0)] += part.weight
    total = sum(merged.values())
    if not total > 0:
        raise InputError("At least one descriptor needs a weight above 0.")
    # Rounded weights add up to nearly 1. Scaling them again would change a spelling each time it is read.
    if abs(total - 1) <= 0.0000501 * len(merged) and len(set(merged.values())) > 1:
        total = 1.0
    scaled = (replace(part, weight=round(weight / total, 4)) for part, weight in merged.items())
    return tuple(sorted((part for part in scaled if part.weight > 0), key=lambda part: part.key))
