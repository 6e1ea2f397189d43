"""Handing a topic's labels to retrieval as examples, and keeping what it learns from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import OuterRef, Subquery
from numpy.typing import NDArray

from cbir_common.jobs.work import Work
from judging.learning.models import Profile
from judging.runs.query_vectors import input_of
from judging.scoring.tables import table_of
from judging.studies.locks import lock
from judging.studies.models import Query, Study, Topic
from retrieval.engine import methods
from retrieval.engine.feedback.relevance import Model
from retrieval.indexes.opening import is_complete
from retrieval.indexes.services import ensure_indexes
from retrieval.indexes.store import fingerprint
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.refining.profiles import fits_of, learn_profile
from retrieval.search.services import Opened, open_search

KEPT_VERSIONS = 10
DIRECTION = np.dtype("<f4")


@dataclass(frozen=True)
class Examples:
    """A topic's queries and labels at one moment."""

    topic: Topic
    queries: list[Query]
    labels: dict[int, bool]

    @property
    def asks(self) -> list[QueryInput]:
        return [input_of(query) for query in self.queries]

    @property
    def verdicts(self) -> dict[int, bool]:
        """The labels of all but the queries' own images, which would be found for nothing."""
        own = {image for query in self.queries for image in query.own_images}
        return {image: label for image, label in self.labels.items() if image not in own}


def examples_of(topic: Topic) -> Examples:
    table = table_of(topic)
    queries = list(topic.queries.filter(withdrawn=False).select_related("blob"))
    return Examples(topic, queries, dict(zip(table.labelled.tolist(), table.relevant.tolist(), strict=True)))


def image_ids(study: Study) -> NDArray[np.int64]:
    return np.fromiter(study.images.values_list("pk", flat=True), np.int64)


def open_study(work: Work, study: Study, method_text: str) -> Opened:
    """The study's images under a method. The job waits for indexes that do not hold them all."""
    method = methods.parse(method_text)
    images = image_ids(study)
    if is_complete(study.collection_id, method):
        opened = open_search(study.collection, method, images)
        if len(opened.search.corpus.rows_of(images)) == len(images):
            return opened
    if indexing := ensure_indexes(study.collection, method, work.job.owner):
        work.wait(indexing)
    return open_search(study.collection, method, images)


def newest(topics: Sequence[Topic]) -> dict[int, Profile]:
    """By topic id."""
    latest = Profile.objects.filter(topic=OuterRef("topic")).order_by("-version").values("version")[:1]
    found = {one.topic_id: one for one in Profile.objects.filter(topic__in=topics, version=Subquery(latest))}
    for topic in topics:
        if topic.pk in found:
            found[topic.pk].topic = topic
    return found


def is_current(profile: Profile | None, topic: Topic) -> bool:
    return bool(profile and profile.topic_revision == topic.revision)


def update(opened: Opened, examples: Examples) -> Profile:
    """The profile of just these examples: the newest one if nothing it rests on has changed."""
    topic, verdicts, fits = examples.topic, examples.verdicts, fits_of(opened)
    asked = [query.pk for query in examples.queries]
    corpus = opened.search.corpus
    unindexed = set(verdicts).difference(corpus.ids[corpus.rows_of(list(verdicts))].tolist())
    verdicts = {image: label for image, label in verdicts.items() if image not in unindexed}
    # Without some of its labels, it is learned again when the index has caught up.
    revision = None if unindexed else topic.revision
    mark = fingerprint([str(opened.indexes.method), fits, asked, sorted(verdicts.items())])
    if (last := topic.profiles.order_by("version").last()) and last.fingerprint == mark:
        if last.topic_revision != revision:
            last.topic_revision = revision
            topic.profiles.filter(pk=last.pk).update(topic_revision=revision)
        return last
    learned = learn_profile(opened, examples.asks, verdicts)
    relevant = sum(verdicts.values())
    profile = Profile(topic=topic, method=str(learned.method), fingerprint=mark, fits=fits, widths={})
    profile.relevant, profile.not_relevant = relevant, len(verdicts) - relevant
    if model := learned.model:
        rows = dict(sorted(model.directions.items()))
        profile.widths, profile.bias = {key: row.size for key, row in rows.items()}, model.bias
        profile.directions = np.hstack(list(rows.values())).astype(DIRECTION).tobytes()
    with transaction.atomic():
        lock(topic)
        if (last := topic.profiles.order_by("version").last()) and last.fingerprint == mark:
            return last  # another request has just learned the same
        profile.version, profile.topic_revision = last.version + 1 if last else 1, revision
        profile.save()
        topic.profiles.filter(version__lte=profile.version - KEPT_VERSIONS).delete()
    return profile


def model_of(profile: Profile, opened: Opened) -> Model | None:
    """None if there is none, or if an index has been fitted anew since it was learned."""
    if not profile.widths or profile.fits != fits_of(opened):
        return None
    keys = sorted(profile.widths)
    ends = np.cumsum([profile.widths[key] for key in keys])
    rows = np.split(np.frombuffer(profile.directions, DIRECTION)[None], ends[:-1], axis=1)
    weights = methods.parse(profile.method).weights
    return Model(weights, dict(zip(keys, rows, strict=True)), profile.bias, profile.relevant)
