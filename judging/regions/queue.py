"""Handing out images to draw on, so that each meets as many assessors as the study asks for."""

import uuid

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import (
    Case,
    Exists,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
    When,
)
from django.db.models.functions import MD5, Cast, Concat
from django.utils import timezone

from judging.judgments.queue import LEASE
from judging.judgments.work import Progress
from judging.regions.models import Sheet
from judging.studies.locks import lock
from judging.studies.models import Study
from retrieval.collections.models import Image


def _wanting(study: Study, user: User) -> QuerySet[Image]:
    """An imported outline counts as one assessor's."""
    if user.pk in study.set_aside or not study.topics.exists():
        return study.images.none()
    sheets = study.sheets.filter(image=OuterRef("pk"))
    held = sheets.filter(
        Q(finished__isnull=False) | Q(lease_ends__gt=timezone.now(), skipped=False), audits=None
    )
    count = held.exclude(study.work_set_aside).annotate(
        count=Func("pk", function="COUNT", output_field=IntegerField())
    )
    # A hash shuffles the images the same way in every query, with no rows to keep. The lowest overlap.
    draw = MD5(Concat(Value(f"{study.pk}:"), Cast("pk", TextField()), output_field=TextField()))
    in_overlap = Q(draw__lte=f"{study.overlap_percent * 0xFFFFFFFF // 100:08x}")
    unseen = study.images.filter(~Exists(sheets.filter(assessor=user)))
    return (
        unseen.alias(draw=draw, taken=count.values("count"))
        .filter(taken__lt=Case(When(in_overlap, then=study.assessors_per_image), default=1))
        .order_by("draw")
    )


def sheets_of(study: Study, user: User) -> QuerySet[Sheet]:
    return study.sheets.filter(assessor=user).exclude(image__in=study.withdrawn_images.values("pk"))


def _unfinished(study: Study, user: User) -> QuerySet[Sheet]:
    return sheets_of(study, user).filter(finished=None, skipped=False)


def progress(study: Study, user: User) -> Progress:
    done = sheets_of(study, user).exclude(finished=None).count()
    return Progress(done, _unfinished(study, user).count() + _wanting(study, user).count())


@transaction.atomic
def next_sheet(study: Study, user: User, skip: uuid.UUID | None = None) -> Sheet | None:
    """A sheet that the person left unfinished, or else a new one. A skipped image goes to a colleague."""
    lock(study)
    if skip:
        _unfinished(study, user).filter(token=skip).update(skipped=True)
    sheet = _unfinished(study, user).order_by("pk").first()
    if not sheet and (image := _wanting(study, user).first()):
        sheet = Sheet.objects.create(study=study, image=image, assessor=user)
    if sheet:
        Sheet.objects.filter(pk=sheet.pk).update(lease_ends=timezone.now() + LEASE)
    return sheet
