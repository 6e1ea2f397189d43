"""What several parts of the API take and give."""

import math
from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import StringConstraints

STUDY = "/studies/{int:study_id}"

Id = Annotated[int, Field(ge=1, le=2**63 - 1)]
NO_NUL = r"^[^\x00]*$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=NO_NUL)]
Line = Annotated[str, StringConstraints(max_length=500, pattern=NO_NUL)]
Text = Annotated[str, StringConstraints(max_length=5000, pattern=NO_NUL)]
Note = Annotated[str, StringConstraints(max_length=1000, pattern=NO_NUL)]


class Pages(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=10**12)


paged = paginate(Pages)


class JobOut(Schema):
    id: int
    title: str
    state: Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
    done: int
    total: int
    result: dict[str, Any]
    error: str
    created: datetime
    finished: datetime | None


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def among_studies(name: str) -> dict[str, Any]:
    """The id and tag of an operation that was released in `studies`. Generated clients are named by them."""
    return {"operation_id": f"cbir_site_api_studies_{name}", "tags": ["studies"]}
