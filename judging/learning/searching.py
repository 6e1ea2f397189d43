"""Saving the Search page's marks as judgments."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from judging.judgments.marks import Mark
from judging.judgments.models import verdict_of
from judging.judgments.recording import record
from judging.studies.access import studies_of
from judging.studies.models import Kind, Topic
from retrieval.collections.models import Collection
from retrieval.search.refining.marks import Verdicts


def markable_topics(user: User, collection: Collection) -> QuerySet[Topic]:
    studies = studies_of(user).filter(collection=collection, kind=Kind.RELEVANCE)
    return Topic.objects.filter(study__in=studies).select_related("study").order_by("study", "pk")


def save_marks(topic: Topic, verdicts: Verdicts, user: User) -> int:
    """As judgments that are not blind. Returns how many: images that are not in the study are passed over."""
    held = topic.study.all_images.filter(pk__in=verdicts).values_list("pk", flat=True)
    return len(record(topic, [(image, Mark(verdict_of(verdicts[image]))) for image in held], user).stored)
