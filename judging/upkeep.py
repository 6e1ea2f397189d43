"""What follows a change to a topic. The scheduler calls it, so that saving a judgment pays nothing for it."""

from collections import defaultdict

from django.db import connection, transaction
from django.db.models import F

from cbir_common.batches import batched
from judging.guesses import built_in
from judging.judgments import missing_pictures
from judging.judgments.models import PoolItem
from judging.pooling import planning
from judging.setup import copies
from judging.studies.models import Kind, Study, Topic
from retrieval.collections import fetching, pictures
from retrieval.collections.models import Image

MARKED_AT_ONCE = 1000


def follow_changed_topics() -> None:
    changed = Topic.objects.filter(revision__gt=F("followed_revision"))
    by_study: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for study_id, topic_id, revision in changed.values_list("study", "pk", "revision"):
        by_study[study_id][topic_id] = revision
    for study in Study.objects.filter(pk__in=by_study, deleted=False, arrival="", backlog=None):
        if study.kind == Kind.RELEVANCE:
            _follow(study, list(by_study[study.pk]))
        # Only now: after a crash the topics are merely followed twice.
        for part in batched([(revision, pk) for pk, revision in by_study[study.pk].items()], MARKED_AT_ONCE):
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.executemany("UPDATE judging_topic SET followed_revision = %s WHERE id = %s", part)


def _follow(study: Study, topic_ids: list[int]) -> None:
    missing_pictures.return_to_queue(topic_ids)
    copies.follow_changes(study, topic_ids)
    built_in.follow_changes(study, topic_ids)
    planning.queue_planning(study, delay=planning.DEBOUNCE_SECONDS)
    if pictures.awaited(study.collection_id).exists():
        for part in batched(topic_ids):
            pooled = PoolItem.objects.filter(topic__in=part, pooled=True)
            fetching.want(Image.objects.filter(pk__in=pooled.values("image")))
