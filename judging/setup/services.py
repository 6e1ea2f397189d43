"""Studies, their images and their members."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from cbir_common.errors import Deleted, InputError
from judging.judgments import queue
from judging.judgments.models import PoolItem
from judging.runs import services as runs
from judging.runs import updates
from judging.runs.models import Run
from judging.setup import queries
from judging.setup.scales import check_scale, has_judgments
from judging.studies.locks import lock
from judging.studies.models import Kind, Membership, Role, Study
from judging.studies.revisions import raise_revisions
from retrieval.collections import pictures
from retrieval.collections.models import Collection, Image


def _last_image_id(collection: Collection) -> int:
    return collection.images.aggregate(last=Max("pk", default=0))["last"]


@transaction.atomic
def create_study(name: str, collection: Collection, owner: User | None, **settings: Any) -> Study:
    """The collection may be empty: its pictures may follow, or an engine's answers fill it."""
    if not Collection.objects.select_for_update(no_key=True).filter(pk=collection.pk, deleted=False):
        raise Deleted(f"The collection “{collection}” was deleted.")
    study = Study(name=name, collection=collection, last_image_id=_last_image_id(collection), **settings)
    check_scale(study.scale, study.threshold)
    if study.kind == Kind.REGIONS:
        pictures.require_all(collection, "A region study")
    study.save()
    if owner:
        Membership.objects.create(study=study, user=owner, role=Role.OWNER)
    return study


@transaction.atomic
def change_settings(study: Study, **settings: Any) -> None:
    lock(study)
    stored = Study.objects.filter(pk=study.pk)
    before = stored.get()
    changed = {name for name, value in settings.items() if value != getattr(before, name)}
    scale = settings.get("scale", before.scale)
    check_scale(scale, settings.get("threshold", before.threshold))
    if len(scale) != len(before.scale):
        # With every topic locked, no first judgment can slip in on the old scale.
        raise_revisions(list(study.topics.values_list("pk", flat=True)))
        if has_judgments(study):
            raise InputError(
                f"The study has judgments, so it keeps its {len(before.scale)} grades. You can rename them."
            )
    stored.update(**settings)
    study.refresh_from_db()
    if "depth" in changed:
        updates.refresh_pools(study)
    if changed & {"label_rule", "assessors_per_image", "overlap_percent", "threshold"}:
        updates.relabel(study)


def waiting_images(study: Study) -> QuerySet[Image]:
    return study.collection.images.filter(pk__gt=study.last_image_id)


@transaction.atomic
def take_in_images(study: Study, user: User) -> list[Run]:
    """Earlier runs never saw the new images, so they stop being comparable, and their methods run again."""
    lock(study)
    study.refresh_from_db()
    if not waiting_images(study).exists():
        raise InputError("The study already has every image of its collection.")
    if study.kind == Kind.REGIONS:
        pictures.require_all(study.collection, "A region study")
    methods = runs.repeatable_methods(study)
    study.last_image_id = _last_image_id(study.collection)
    study.save(update_fields=["last_image_id"])
    # An engine searches its own index, so its runs stay comparable, also once it is deleted.
    study.runs.filter(provenance__has_key="engine").update(last_image_id=study.last_image_id)
    queries.look_for_copies_again(study, user)
    updates.refresh_pools(study)
    asked = methods and runs.active_queries(study).exists()
    return runs.queue_runs(study, methods, user) if asked else []


@transaction.atomic
def withdraw_image(study: Study, image: Image, withdrawn: bool = True) -> None:
    """It leaves every ranking and score. Its judgments stay, and count again if it is restored."""
    lock(study)
    (study.withdrawn_images.add if withdrawn else study.withdrawn_images.remove)(image)
    # Only a topic that has pooled or judged it can lose it, but any may have a run that wants it back.
    holders = PoolItem.objects.filter(image=image, topic__study=study).values_list("topic", flat=True)
    updates.refresh_pools(study, list(holders) if withdrawn and study.kind == Kind.RELEVANCE else None)
    if withdrawn:
        queue.recall(study, image.pk)
