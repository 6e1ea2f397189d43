"""Whose outlines count: the sheet that a researcher chose for an image, or else the first one finished."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.regions.models import Sheet, author_name
from judging.regions.revisions import changed
from judging.studies.models import Study
from retrieval.collections.models import Image


class Outline(NamedTuple):
    """A finished sheet. `blind_shapes` is what it held, if anything, before its author saw others'."""

    sheet_id: int
    image_id: int
    author: str
    shapes: str
    blind_shapes: str | None
    audits: int | None


def _in_use(study: Study) -> QuerySet[Sheet]:
    return study.sheets.exclude(study.work_set_aside).exclude(image__in=study.withdrawn_images.values("pk"))


def finished_sheets(study: Study) -> QuerySet[Sheet]:
    """Each image's truth comes before its other sheets."""
    return _in_use(study).exclude(finished=None).order_by("-chosen", "finished", "pk")


def outlines_of(study: Study, image: Image | None = None) -> list[Outline]:
    sheets = finished_sheets(study).filter(image=image) if image else finished_sheets(study)
    rows = sheets.values_list(
        "pk",
        "image",
        "assessor__username",
        "origin",
        "drawing__shapes",
        "blind",
        "last_blind__shapes",
        "audits",
    )
    return [
        Outline(pk, image_id, author_name(name, origin), shapes, shapes if blind else last_blind, audits)
        for pk, image_id, name, origin, shapes, blind, last_blind, audits in rows
    ]


def counting(outlines: Iterable[Outline], author: str = "") -> dict[int, Outline]:
    """The truth by image id or, given an author, that author's outlines."""
    found: dict[int, Outline] = {}
    for outline in outlines:
        if author in ("", outline.author):
            found.setdefault(outline.image_id, outline)
    return found


@transaction.atomic
def choose(study: Study, author: str, image: Image | None = None) -> int:
    """Makes an author's outlines the truth of one image, or of all that they finished. Returns how many."""
    changed(study)
    chosen = list(counting(outlines_of(study, image), author).values()) if author else []
    if not chosen:
        raise InputError(f"“{author}” has no finished outlines here.")
    for part in batched(chosen, 500):
        study.sheets.filter(image__in=[each.image_id for each in part], chosen=True).update(chosen=False)
        study.sheets.filter(pk__in=[each.sheet_id for each in part]).update(chosen=True)
    return len(chosen)


def open_audits(study: Study) -> QuerySet[Sheet]:
    """The sampled images that somebody is still to draw."""
    waiting = _in_use(study).filter(finished=None, skipped=False, assessor__memberships__study=study)
    return waiting.exclude(audits=None)


@transaction.atomic
def start_audit(study: Study, auditor: User, size: int) -> int:
    """Fills the auditor's queue up to a simple random sample of finished images, to be drawn again blind."""
    changed(study)
    waiting = open_audits(study).filter(assessor=auditor).count()
    seen = set(study.sheets.filter(assessor=auditor).values_list("image", flat=True))
    unseen = [outline for image_id, outline in counting(outlines_of(study)).items() if image_id not in seen]
    if not unseen and not waiting:
        raise InputError(f"There is no finished image that {auditor} has not already been given.")
    sample = secrets.SystemRandom().sample(unseen, min(max(size - waiting, 0), len(unseen)))
    Sheet.objects.bulk_create(
        Sheet(study=study, image_id=each.image_id, assessor=auditor, audits_id=each.sheet_id)
        for each in sample
    )
    return waiting + len(sample)
