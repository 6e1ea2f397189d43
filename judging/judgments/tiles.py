"""All that an assessor is told of an image, and what they can say about it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from judging.judgments.models import GRADES, Assignment, verdict_names
from judging.studies.models import Study
from retrieval.collections.catalogue import field_values

_PLAIN = {"relevant": ("✓", "R"), "not_relevant": ("✕", "N"), "cannot_judge": ("?", "C")}


@dataclass(frozen=True)
class Choice:
    verdict: str
    name: str
    sign: str
    key: str
    grade: int | None
    is_relevant: bool

    @property
    def badge(self) -> str:
        return f"{self.sign} {self.name}"


def choices(study: Study) -> list[Choice]:
    """In the order of their buttons: yes before no, grades as on the keyboard, and "Cannot judge" last."""
    listed = []
    for verdict, name in verdict_names(study).items():
        grade = GRADES.get(verdict)
        sign, key = _PLAIN.get(verdict, (str(grade), str(grade)))
        listed.append(Choice(verdict, name, sign, key, grade, (grade or 0) >= study.threshold))
    return [*reversed(listed[:-1]), listed[-1]] if study.is_graded else listed


def absence(digest: str | None, address: str, problem: str) -> str:
    """Whether a picture that should be there is "awaited" or has "failed". The problem would name a host."""
    return "" if digest or not address else "failed" if problem else "awaited"


def described(tiles: QuerySet[Assignment]) -> list[dict[str, Any]]:
    """Only a catalogue's tiles have `fields`, and only one without its picture has `picture`."""
    image = (f"item__image__{name}" for name in ("title", "fields", "blob", "address", "problem"))
    rows = tiles.values_list("token", "verdict", "topic__study__collection__shown_fields", *image)
    found = []
    for token, verdict, shown, title, fields, *picture in rows:
        extras = {"fields": field_values(shown, title, fields), "picture": absence(*picture)}
        found.append({"tile": token, "verdict": verdict} | {name: one for name, one in extras.items() if one})
    return found
