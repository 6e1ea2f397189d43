"""Topics and the versions of their criteria."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import Truncator

from cbir_common.errors import InputError
from judging.judgments import queue
from judging.judgments.models import Judgment
from judging.runs import updates
from judging.studies.locks import lock
from judging.studies.models import Criteria, GroundTruth, Study, Topic, current_criteria
from judging.studies.revisions import raise_revision
from retrieval.collections.models import Blob

MAX_TOPICS = 20_000
TITLE_LENGTH = 100
CRITERIA_LENGTH = 5000


def tidy_title(title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= TITLE_LENGTH:
        raise InputError(f"A topic's title needs 1 to {TITLE_LENGTH} characters.")
    return title


def _checked_title(study: Study, title: str, topic: Topic | None = None) -> str:
    title = tidy_title(title)
    if study.topics.filter(title__iexact=title).exclude(pk=topic.pk if topic else 0).exists():
        raise InputError(f"The study already has a topic “{title}”.")
    return title


class Titles:
    """A study's topics by title, in any letter case. Those that it lacks are handed out unsaved."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._topics = {topic.title.casefold(): topic for topic in study.topics.all()}
        self._namesakes: Counter[str] = Counter()

    def topic(self, title: str) -> Topic:
        title = tidy_title(title)
        return self._topics.setdefault(title.casefold(), Topic(study=self.study, title=title))

    def own_topic(self, name: str, criteria: str, reserved: Container[str]) -> Topic:
        """A new topic for one query, named after it."""
        name = " ".join(name.split())
        title = Truncator(name).chars(TITLE_LENGTH)[:TITLE_LENGTH].strip()
        key = title.casefold()
        while title.casefold() in self._topics or title.casefold() in reserved:
            self._namesakes[key] += 1
            title = f"{name[: TITLE_LENGTH - 10].strip()} ({self._namesakes[key] + 1})"
        topic = self.topic(title)
        topic.criteria = criteria
        return topic


def check_room(study: Study, count: int) -> None:
    if count and (total := study.topics.count() + count) > MAX_TOPICS:
        raise InputError(f"A study holds at most {MAX_TOPICS:,} topics, and this would make {total:,}.")


@transaction.atomic
def create_topic(study: Study, title: str, criteria: str = "", author: User | None = None) -> Topic:
    lock(study)
    topic = Topic(study=study, title=_checked_title(study, title), criteria=criteria)
    save_topics(study, [topic], author)
    return topic


def save_topics(study: Study, drafts: Sequence[Topic], author: User | None) -> None:
    """The caller holds the study's lock. A draft becomes the topic that has just taken its title, if any."""
    taken = dict(study.topics.filter(title__in=[topic.title for topic in drafts]).values_list("title", "pk"))
    for topic in drafts:
        topic.pk = taken.get(topic.title)
    new = [topic for topic in drafts if not topic.pk]
    check_room(study, len(new))
    Topic.objects.bulk_create(new)
    Criteria.objects.bulk_create(
        Criteria(topic=topic, version=1, text=topic.criteria, author=author) for topic in new
    )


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
    lock(topic.study)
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
        updates.relabel(topic.study, [topic.pk])
        if GroundTruth.objects.filter(topic=topic).exclude(ignored=[]).exists():
            updates.refresh_pools(topic.study, [topic.pk])


@transaction.atomic
def delete_topic(topic: Topic) -> None:
    lock(topic.study)
    raise_revision(topic.pk)
    if Judgment.objects.filter(item__topic=topic).exists():
        raise InputError("This topic has judgments, so it is kept. Withdraw its queries to leave it out.")
    topic.delete()
