"""Saving the Search page's marks as judgments."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from judging.judgments.marks import Mark
from judging.judgments.models import GRADES, Judgment, Source, verdict_of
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
    held = list(topic.study.all_images.filter(pk__in=verdicts).values_list("pk", flat=True))
    marks = {image: verdict_of(verdicts[image]) for image in held}
    if topic.study.is_graded:
        marks |= _own_grades(topic, verdicts, user)
    return len(record(topic, [(image, Mark(verdict)) for image, verdict in marks.items()], user).stored)


def _own_grades(topic: Topic, verdicts: Verdicts, user: User) -> dict[int, str]:
    """A plain mark does not coarsen a grade that the same person gave, if it says the same."""
    own = Judgment.objects.filter(
        item__topic=topic,
        item__image__in=verdicts,
        assessor=user,
        source__in=[Source.BLIND, Source.OPEN],
        criteria_version__gte=topic.counts_from,
    )
    return {
        image: said
        for image, said in dict(own.order_by("pk").values_list("item__image", "verdict")).items()
        if said in GRADES and (GRADES[said] >= topic.study.threshold) == verdicts[image]
    }
