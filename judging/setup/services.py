"""Studies, their images and their members."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from cbir_common.errors import InputError
from judging.judgments import labels, queue
from judging.runs import pools
from judging.runs import services as runs
from judging.runs.models import Run
from judging.setup import queries
from judging.studies.locks import lock
from judging.studies.models import Membership, Role, Study
from retrieval.collections.models import Collection, Image


def _last_image_id(collection: Collection) -> int:
    return collection.images.aggregate(last=Max("pk", default=0))["last"]


@transaction.atomic
def create_study(name: str, collection: Collection, owner: User | None, **settings: Any) -> Study:
    if not (last := _last_image_id(collection)):
        raise InputError(f"The collection “{collection}” has no images yet. Add them first.")
    study = Study.objects.create(name=name, collection=collection, last_image_id=last, **settings)
    if owner:
        Membership.objects.create(study=study, user=owner, role=Role.OWNER)
    return study


@transaction.atomic
def change_settings(study: Study, **settings: Any) -> None:
    lock(study)
    stored = Study.objects.filter(pk=study.pk)
    before = stored.get()
    changed = {name for name, value in settings.items() if value != getattr(before, name)}
    stored.update(**settings)
    study.refresh_from_db()
    for topic in study.topics.all():
        if "depth" in changed:
            pools.refresh(topic)
        if changed & {"label_rule", "assessors_per_image", "overlap_percent"}:
            labels.relabel_topic(topic.pk)


def waiting_images(study: Study) -> QuerySet[Image]:
    return study.collection.images.filter(pk__gt=study.last_image_id)


@transaction.atomic
def take_in_images(study: Study, user: User) -> list[Run]:
    """Earlier runs never saw the new images, so they stop being comparable, and their methods run again."""
    lock(study)
    study.refresh_from_db()
    if not waiting_images(study).exists():
        raise InputError("The study already has every image of its collection.")
    methods = runs.repeatable_methods(study)
    study.last_image_id = _last_image_id(study.collection)
    study.save(update_fields=["last_image_id"])
    queries.look_for_copies_again(study, user)
    pools.refresh_study(study)
    asked = methods and runs.active_queries(study).exists()
    return runs.queue_runs(study, methods, user) if asked else []


@transaction.atomic
def withdraw_image(study: Study, image: Image, withdrawn: bool = True) -> None:
    """It leaves every ranking and score. Its judgments stay, and count again if it is restored."""
    (study.withdrawn_images.add if withdrawn else study.withdrawn_images.remove)(image)
    pools.refresh_study(study)
    if withdrawn:
        queue.recall(study, image.pk)
