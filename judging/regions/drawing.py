"""Saving what assessors draw, and helping them draw it."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Picture
from judging.judgments.queue import LEASE
from judging.regions import shapes
from judging.regions.layout import picture_of
from judging.regions.models import Drawing, Sheet
from judging.regions.revisions import changed
from judging.studies.locks import lock
from judging.studies.models import Study
from retrieval.collections.models import Image
from retrieval.errors import InputError


class Save(NamedTuple):
    key: uuid.UUID
    shapes: object
    done: bool


def _nameless(sheet: Sheet) -> Picture:
    """Messages name their picture, and an assessor must not learn its name."""
    return replace(picture_of(sheet.image), name="the picture")


def record(sheet: Sheet, saves: Sequence[Save]) -> dict[uuid.UUID, str]:
    """Stores each save once, however often it is sent. Returns why any was refused."""
    received = timezone.now()
    picture, topic_ids = _nameless(sheet), list(sheet.study.topics.values_list("pk", flat=True))
    refused = {}
    for save in saves:
        try:
            packed = shapes.pack(shapes.checked(save.shapes, picture, topic_ids))
        except InputError as error:
            refused[save.key] = str(error)
        else:
            _append(
                sheet, Drawing(key=save.key, sheet=sheet, shapes=packed, done=save.done, created=received)
            )
    return refused


@transaction.atomic
def _append(sheet: Sheet, drawing: Drawing) -> None:
    lock(sheet.study)
    stored = Sheet.objects.filter(pk=sheet.pk)
    finished, latest, latest_created = stored.values_list("finished", "drawing", "drawing__created").get()
    if Drawing.objects.filter(key=drawing.key).exists():
        return
    drawing.save()
    # While this request waited its turn, the page may have been reloaded and saved a newer drawing.
    if latest != sheet.drawing_id and latest_created > drawing.created:
        return
    stored.update(
        drawing=drawing,
        finished=(finished or drawing.created) if drawing.done else None,
        skipped=False,
        lease_ends=drawing.created + LEASE,
    )
    if finished or drawing.done:
        changed(sheet.study)


@transaction.atomic
def open_beside_others(study: Study, image: Image, user: User, start_from: Sheet | None = None) -> Sheet:
    """A researcher's own sheet for any image, if need be as a draft that copies somebody's outlines."""
    if not study.topics.exists():
        raise InputError("Add a class first: every outline needs one.")
    changed(study)
    sheet, _ = Sheet.objects.update_or_create(
        study=study,
        image=image,
        assessor=user,
        defaults={"blind": False, "lease_ends": timezone.now() + LEASE},
    )
    if start_from and start_from.drawing and start_from != sheet:
        _append(sheet, Drawing(sheet=sheet, shapes=start_from.drawing.shapes, done=False))
    return sheet


def propose_mask(sheet: Sheet, sent: object) -> shapes.Shape:
    """The shape that was sent, with GrabCut's outline of what is in its box."""
    from judging.evaluation.regions import grabcut
    from retrieval.engine.picture import decode

    picture = _nameless(sheet)
    (shape,) = shapes.checked([sent], picture, list(sheet.study.topics.values_list("pk", flat=True)))
    shape.mask = grabcut.propose(np.asarray(decode(sheet.image.blob.path)), shape.box)
    if not shape.mask:
        raise InputError(
            "Nothing in this box stands out from its surroundings. Use the polygon or the brush."
        )
    shape.box, shape.area = masks.extent(shape.mask, picture)
    return shape
