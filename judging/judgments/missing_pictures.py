"""An image that was passed over for lack of its picture returns to the queue once the picture is there.

The grid gave "cannot judge" in the assessor's name, and that is undone in their name too.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import Deleted
from judging.judgments import labels, queue, recording
from judging.judgments.conflicts import OWN_VERDICT
from judging.judgments.marks import Mark, Receipt
from judging.judgments.models import NO_PICTURE, Assignment, Judgment, Source, Verdict
from judging.studies.revisions import raise_revision, raise_revisions
from retrieval.collections.pictures import late_pictures


def _passed_over() -> QuerySet[Judgment]:
    """Those that are still their assessor's last word."""
    counting = Judgment.objects.filter(criteria_version__gte=F("item__topic__counts_from"))
    later = counting.filter(item=OuterRef("item"), assessor=OuterRef("assessor"), pk__gt=OuterRef("pk"))
    given = counting.filter(note=NO_PICTURE, verdict=Verdict.CANNOT_JUDGE, source=Source.BLIND)
    return given.filter(~Exists(later.filter(source__in=OWN_VERDICT)), item__image__blob__isnull=False)


@receiver(late_pictures)
def _note_topics(image_ids: Sequence[int], **_: object) -> None:
    """The scheduler then calls `return_to_queue`, as it does after a mark that comes late."""
    found = (_passed_over().filter(item__image__in=some) for some in batched(image_ids))
    raise_revisions(list({pk for some in found for pk in some.values_list("item__topic", flat=True)}))


def return_to_queue(topic_ids: Sequence[int]) -> None:
    for some in batched(topic_ids):
        open_cases = Assignment.objects.filter(topic__in=some, verdict=Verdict.CANNOT_JUDGE)
        found = _passed_over().filter(item__in=open_cases.values("item"))
        for topic_id in set(found.values_list("item__topic", flat=True)):
            with suppress(Deleted):
                _undo(topic_id)


@transaction.atomic
def _undo(topic_id: int) -> None:
    raise_revision(topic_id)
    rules, now, marks = labels.Rules.of(topic_id), timezone.now(), defaultdict(list)
    columns = "assessor", "item", "key", "created", "waited"
    for user_id, item_id, key, created, waited in (
        _passed_over().filter(item__topic=topic_id).values_list(*columns)
    ):
        # As old as what it undoes, so that a correction which still waits in a browser does not yield to it.
        age = (now - created).total_seconds() + (waited or 0)
        marks[user_id].append((item_id, Mark(Verdict.UNDONE, waited=age, follows=key)))
    for user_id, undone in marks.items():
        recording.append(topic_id, rules, undone, user_id, Source.BLIND, Receipt())
        queue.recall_from(user_id, [item_id for item_id, _ in undone])
