"""Handing out images to draw on, so that each meets as many assessors as the study asks for."""

import uuid

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import BigIntegerField, Case, Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, When
from django.db.models.functions import Cast
from django.utils import timezone

from judging.judgments.queue import LEASE, Progress
from judging.regions.models import Sheet
from judging.studies.models import Study
from retrieval.collections.models import Image

# Multiplying by a large number modulo a prime shuffles ids, the same way in every query and with no rows.
_STRIDE, _PRIME = 2_654_435_761, 1_000_003


def _wanting(study: Study, user: User) -> QuerySet[Image]:
    """An imported outline counts as one assessor's."""
    if user.pk in study.set_aside or not study.topics.exists():
        return study.images.none()
    sheets = study.sheets.filter(image=OuterRef("pk"))
    held = sheets.filter(Q(finished__isnull=False) | Q(lease_ends__gt=timezone.now(), skipped=False), audits=None)
    count = held.exclude(assessor__in=study.set_aside).annotate(
        count=Func("pk", function="COUNT", output_field=IntegerField())
    )
    return (
        study.images.filter(~Exists(sheets.filter(assessor=user)))
        .alias(draw=(Cast("pk", BigIntegerField()) + study.pk) * _STRIDE % _PRIME)
        .alias(percentile=F("draw") % 100, taken=count.values("count"))
        .filter(
            taken__lt=Case(When(percentile__lt=study.overlap_percent, then=study.assessors_per_image), default=1)
        )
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
    list(Study.objects.select_for_update(no_key=True).filter(pk=study.pk).values("pk"))
    if skip:
        _unfinished(study, user).filter(token=skip).update(skipped=True)
    sheet = _unfinished(study, user).order_by("pk").first()
    if not sheet and (image := _wanting(study, user).first()):
        sheet = Sheet.objects.create(study=study, image=image, assessor=user)
    if sheet:
        Sheet.objects.filter(pk=sheet.pk).update(lease_ends=timezone.now() + LEASE)
    return sheet
