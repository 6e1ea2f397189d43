"""Marks as a browser's outbox sends them, and the answer that it gets."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied

from cbir_common.errors import InputError
from cbir_common.web import Request, json_body, whole_numbers
from judging.judgments.models import MAX_NOTE_LENGTH, Verdict

T = TypeVar("T")

MAX_MARKS = 1000
MAX_SECONDS = 60
"""A longer gap between two marks is a break, not slow judging."""
MAX_WAIT = 10**9
VERDICTS = frozenset(Verdict.values)


@dataclass(frozen=True)
class Mark:
    verdict: str
    key: uuid.UUID = field(default_factory=uuid.uuid4)
    note: str = ""
    criteria_version: int | None = None
    """The version that was on the screen; by default the present one."""
    seconds: float | None = None
    waited: float | None = None
    """Seconds since it was made. With this, it yields to a verdict that was given after it."""
    follows: uuid.UUID | None = None
    """The same browser's previous mark on the image, which it replaces whatever the times say."""
    only_over: str | None = None
    """The one verdict that it may replace. "The rest are not relevant" replaces only `undone`."""


Marks = Sequence[tuple[int, Mark]]


@dataclass
class Receipt:
    """What became of the marks of one request."""

    stored: list[tuple[int, Mark]] = field(default_factory=list)
    """Those that are new, with their item ids."""
    refused: dict[uuid.UUID, str] = field(default_factory=dict)
    """With the reason. A browser keeps these, and lets go of all others."""
    overtaken: dict[uuid.UUID, str] = field(default_factory=dict)
    """Not stored. With the verdict that stands instead."""
    outdated: list[uuid.UUID] = field(default_factory=list)
    """Stored, but made under the criteria from before a send-back."""

    def answer(self) -> dict[str, Any]:
        unused = {
            "overtaken": {key.hex: verdict for key, verdict in self.overtaken.items()},
            "outdated": [key.hex for key in self.outdated],
        }
        refused = {key.hex: reason for key, reason in self.refused.items()}
        return {"refused": refused} | {name: keys for name, keys in unused.items() if keys}


def posted(request: Request, read: Callable[[dict[str, Any]], T]) -> list[T]:
    body = json_body(request)
    if body.get("user") != request.user.pk:
        raise PermissionDenied(
            "These marks were made by somebody else. They are sent when that person signs in."
        )
    marks = body.get("marks")
    if not isinstance(marks, list) or len(marks) > MAX_MARKS:
        raise InputError(f"Send a list of at most {MAX_MARKS:,} marks.")
    try:
        return [read(mark) for mark in marks]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"A mark is malformed: {error!r}.") from error


def read_mark(fields: dict[str, Any]) -> Mark:
    if not {fields["verdict"], fields.get("only_over", Verdict.UNDONE)} <= VERDICTS:
        raise InputError(f"A verdict is one of: {', '.join(Verdict.values)}.")
    version, seconds, waited, follows = map(fields.get, ("version", "seconds", "waited", "follows"))
    return Mark(
        verdict=fields["verdict"],
        key=uuid.UUID(fields["key"]),
        note=fields.get("note", "")[:MAX_NOTE_LENGTH].replace("\0", "").encode(errors="replace").decode(),
        criteria_version=None if version is None else max(1, int(version)),
        seconds=float(seconds) if seconds is not None and 0 <= seconds <= MAX_SECONDS else None,
        waited=None if waited is None else float(waited if 0 <= waited <= MAX_WAIT else MAX_WAIT),
        follows=None if follows is None else uuid.UUID(follows),
        only_over=fields.get("only_over"),
    )


def read_image_mark(fields: dict[str, Any]) -> tuple[int, Mark]:
    return whole_numbers([str(fields["image"])])[0], read_mark(fields)
