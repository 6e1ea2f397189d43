"""Reading the marks that a browser's outbox sends."""

import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied

from judging.judgments.models import MAX_NOTE_LENGTH, Verdict
from judging.judgments.recording import Mark
from retrieval.errors import InputError
from retrieval.web import Request, json_body, whole_numbers

T = TypeVar("T")

MAX_MARKS = 1000
MAX_SECONDS = 60
"""A longer gap between two marks is a break, not slow judging."""
VERDICTS = frozenset(Verdict.values)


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
    if fields["verdict"] not in VERDICTS:
        raise InputError(f"A verdict is one of: {', '.join(Verdict.values)}.")
    version, seconds = fields.get("version"), fields.get("seconds")
    return Mark(
        verdict=fields["verdict"],
        key=uuid.UUID(fields["key"]),
        note=fields.get("note", "")[:MAX_NOTE_LENGTH].replace("\0", "").encode(errors="replace").decode(),
        criteria_version=None if version is None else max(1, int(version)),
        seconds=float(seconds) if seconds is not None and 0 <= seconds <= MAX_SECONDS else None,
    )


def read_image_mark(fields: dict[str, Any]) -> tuple[int, Mark]:
    return whole_numbers([str(fields["image"])])[0], read_mark(fields)
