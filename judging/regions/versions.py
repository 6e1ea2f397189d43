"""A sheet's history, and a researcher's ways to take up a version: to restore it, or to correct a copy."""

from itertools import pairwise

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cbir_common.errors import InputError
from judging.judgments.queue import LEASE
from judging.regions.drawing import append
from judging.regions.models import Drawing, Sheet
from judging.regions.revisions import changed
from judging.studies.models import Study
from retrieval.collections.models import Image

RECENT = 200


def history(sheet: Sheet) -> list[Drawing]:
    """Newest first: the recent versions, and however old, each finished one that a draft followed."""
    versions = list(sheet.drawings.defer("shapes", "after").order_by("-pk"))
    older = pairwise(versions[RECENT - 1 :])
    return versions[:RECENT] + [each for later, each in older if each.done and not later.done]


@transaction.atomic
def open_beside_others(study: Study, image: Image, user: User, start_from: Drawing | None = None) -> Sheet:
    """A researcher's own sheet for any image. A copy is a draft, so what they had finished stays as it is."""
    if not study.topics.exists():
        raise InputError("Add a class first: every outline needs one.")
    changed(study)
    sheet, _ = Sheet.objects.get_or_create(study=study, image=image, assessor=user)
    if sheet.blind and sheet.finished:
        sheet.last_blind = sheet.drawing
    sheet.blind, sheet.lease_ends = False, timezone.now() + LEASE
    sheet.save()
    if start_from and start_from != sheet.latest:
        _repeat(sheet, start_from, done=False)
    return sheet


def can_restore(sheet: Sheet, user: User) -> bool:
    """Nobody draws in a colleague's name."""
    return sheet.assessor_id in (user.pk, None)


@transaction.atomic
def restore(version: Drawing, user: User) -> None:
    """Makes it the latest again. The versions in between stay in the history."""
    sheet = version.sheet
    if not can_restore(sheet, user):
        raise InputError(f"These are the outlines of {sheet.author}. Correct a copy of them instead.")
    changed(sheet.study)
    if sheet.assessor_id:
        open_beside_others(sheet.study, sheet.image, user)
    sheet.refresh_from_db()
    _repeat(sheet, version, version.done)


def _repeat(sheet: Sheet, version: Drawing, done: bool) -> None:
    if not sheet.latest or (sheet.latest.shapes, sheet.latest.done) != (version.shapes, done):
        append(Drawing(sheet=sheet, shapes=version.shapes, done=done))
