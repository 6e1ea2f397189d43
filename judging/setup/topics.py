"""Topics and the versions of their criteria."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from judging.judgments import labels, queue
from judging.judgments.models import Judgment
from judging.studies.locks import lock
from judging.studies.models import Criteria, Study, Topic, current_criteria
from judging.studies.revisions import raise_revision
from retrieval.collections.models import Blob

MAX_TOPICS = 2000
TITLE_LENGTH = 100


def _checked_title(study: Study, title: str, topic: Topic | None = None) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= TITLE_LENGTH:
        raise InputError(f"A topic's title needs 1 to {TITLE_LENGTH} characters.")
    if study.topics.filter(title__iexact=title).exclude(pk=topic.pk if topic else 0).exists():
        raise InputError(f"The study already has a topic “{title}”.")
    return title


@transaction.atomic
def create_topic(study: Study, title: str, criteria: str = "", author: User | None = None) -> Topic:
    lock(study)
    if study.topics.count() >= MAX_TOPICS:
        raise InputError(f"A study holds at most {MAX_TOPICS:,} topics.")
    topic = Topic.objects.create(study=study, title=_checked_title(study, title), criteria=criteria)
    Criteria.objects.create(topic=topic, version=1, text=criteria, author=author)
    return topic


@transaction.atomic
def revise(
    topic: Topic,
    author: User,
    *,
    title: str,
    criteria: str,
    examples: Iterable[str] | None = None,
    counter_examples: Iterable[str] | None = None,
    send_back: bool = False,
) -> None:
    """Makes a new version if the criteria changed. `send_back` stops earlier judgments from counting."""
    raise_revision(topic.pk)
    topic.refresh_from_db()
    topic.title = _checked_title(topic.study, title, topic)
    current = current_criteria(topic)
    before = [set(kind.values_list("pk", flat=True)) for kind in (current.examples, current.counter_examples)]
    after = [
        old if new is None else set(new)
        for old, new in zip(before, (examples, counter_examples), strict=True)
    ]
    # A browser sends every line break as CRLF.
    if send_back or criteria.splitlines() != topic.criteria.splitlines() or before != after:
        topic.criteria, topic.criteria_version = criteria, topic.criteria_version + 1
        version = Criteria.objects.create(
            topic=topic, version=topic.criteria_version, text=criteria, author=author
        )
        version.examples.set(Blob.objects.filter(pk__in=after[0]))
        version.counter_examples.set(Blob.objects.filter(pk__in=after[1]))
    if send_back:
        topic.counts_from = topic.criteria_version
    topic.save()
    if send_back:
        queue.start_over(topic)
        labels.relabel_topic(topic.pk)


@transaction.atomic
def delete_topic(topic: Topic) -> None:
    raise_revision(topic.pk)
    if Judgment.objects.filter(item__topic=topic).exists():
        raise InputError("This topic has judgments, so it is kept. Withdraw its queries to leave it out.")
    topic.delete()
