"""Saving what assessors draw, and helping them draw it."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from django.db import transaction

from cbir_common.errors import InputError
from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Picture
from judging.judgments.queue import LEASE
from judging.regions import shapes
from judging.regions.layout import picture_of
from judging.regions.merging import merged
from judging.regions.models import Drawing, Sheet
from judging.regions.revisions import changed
from judging.studies.locks import lock
from retrieval.collections import pictures
from retrieval.engine import budget

MAX_UNSENT_CHANGES = 20_000


class Save(NamedTuple):
    """`after` holds the keys of the drawings that it was made from. Without that it replaces any other."""

    key: uuid.UUID
    shapes: object
    done: bool
    after: list[str] | None = None


def read_save(sent: dict[str, Any]) -> Save:
    after = msgspec.convert(
        sent.get("after"), Annotated[list[uuid.UUID], msgspec.Meta(max_length=MAX_UNSENT_CHANGES)] | None
    )
    return Save(
        uuid.UUID(sent["key"]), sent["shapes"], sent["done"] is True, after and [key.hex for key in after]
    )


def _nameless(sheet: Sheet) -> Picture:
    """Messages name their picture, and an assessor must not learn its name."""
    return replace(picture_of(sheet.image), name="the picture")


def record(sheet: Sheet, saves: Sequence[Save]) -> dict[uuid.UUID, str]:
    """Stores each save once, however often it is sent. Returns why any was refused."""
    picture, topic_ids = _nameless(sheet), list(sheet.study.topics.values_list("pk", flat=True))
    refused = {}
    for save in saves:
        try:
            packed = shapes.pack(shapes.checked(save.shapes, picture, topic_ids))
        except InputError as error:
            refused[save.key] = str(error)
        else:
            append(Drawing(key=save.key, sheet=sheet, shapes=packed, done=save.done, after=save.after))
    return refused


@transaction.atomic
def append(drawing: Drawing) -> None:
    """A drawing that was not made from the latest is kept as it came, and then merged with the latest."""
    sheet = drawing.sheet
    lock(sheet.study)
    if Drawing.objects.filter(key=drawing.key).exists():
        return
    sheet.refresh_from_db(fields=["drawing", "draft", "finished"])
    latest = sheet.latest
    if latest and drawing.after is not None and latest.key.hex not in drawing.after:
        base = sheet.drawings.filter(key__in=drawing.after).order_by("pk").last()
        since = sheet.drawings.filter(pk__gt=base.pk if base else 0).values_list("after", flat=True)
        # While this request waited its turn, a drawing that was made from it may have been saved.
        if any(drawing.key.hex in keys for keys in since if keys):
            return
        sent, drawing = drawing, merged(base, latest, drawing)
        if drawing is not sent:
            sent.save()
    drawing.save()
    _make_latest(sheet, drawing)


def _make_latest(sheet: Sheet, drawing: Drawing) -> None:
    """A sheet that was done stays so, and keeps its place among the image's outlines."""
    if sheet.finished and not drawing.done:
        sheet.draft = drawing
    else:
        sheet.drawing, sheet.draft = drawing, None
    if drawing.done:
        sheet.finished = sheet.finished or drawing.created
        changed(sheet.study)
    sheet.skipped, sheet.lease_ends = False, drawing.created + LEASE
    sheet.save(update_fields=["drawing", "draft", "finished", "skipped", "lease_ends"])


def propose_mask(sheet: Sheet, sent: object) -> shapes.Shape:
    """The shape that was sent, with GrabCut's outline of what is in its box."""
    from judging.evaluation.regions import grabcut
    from retrieval.engine.picture import decode

    picture = _nameless(sheet)
    (shape,) = shapes.checked([sent], picture, list(sheet.study.topics.values_list("pk", flat=True)))
    with budget.scope():
        shape.mask = grabcut.propose(np.asarray(decode(pictures.picture_of(sheet.image).path)), shape.box)
    if not shape.mask:
        raise InputError(
            "Nothing in this box stands out from its surroundings. Use the polygon or the brush."
        )
    shape.box, shape.area = masks.extent(shape.mask, picture)
    return shape
