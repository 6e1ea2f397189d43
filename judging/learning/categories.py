"""Topics with a relevant label, as categories to search, group and browse a collection by.

A topic's profile is learned when one of these first needs it, and again once its labels have changed.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q
from numpy.typing import NDArray

from cbir_common.jobs.models import Job
from judging.learning import profiles
from judging.learning.models import Profile, learning_of
from judging.learning.profile_jobs import queue_learning
from judging.setup.topic_lists import MOST_CHOICES, taught
from judging.studies.access import studies_of
from judging.studies.models import Kind, Study, Topic
from retrieval.collections.models import Collection
from retrieval.engine.feedback import relevance
from retrieval.engine.feedback.relevance import UNSURE, Model
from retrieval.engine.spaces import Matrix
from retrieval.indexes.opening import NotIndexed
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.services import Opened, open_search

LEARNED_AT_ONCE = 3
"""A request learns up to this many profiles itself. More go to a job, and it makes do with older ones."""


@dataclass(frozen=True)
class Group:
    profile: Profile | None
    """None for the pictures that no category clearly claims."""
    places: NDArray[np.intp]
    chances: NDArray[np.float32]

    @property
    def title(self) -> str:
        return self.profile.topic.title if self.profile else "Unsure"


class Categories:
    """Those that one person may use on one collection."""

    def __init__(self, user: User, collection: Collection) -> None:
        offered = Q(pk__in=studies_of(user)) | Q(learning__shared=True, deleted=False)
        studies = Study.objects.filter(offered, collection=collection, kind=Kind.RELEVANCE, residual=None)
        topics = Topic.objects.filter(study__in=studies).select_related("study__learning")
        self.collection, self.topics = collection, taught(topics).order_by("study", "pk")
        self.job: Job | None = None
        """The job that learns the profiles which this request could not wait for."""
        self.needed = ""
        """The method that profiles start from, where it lacks an index."""
        self._opened: dict[tuple[str, ...], Opened] = {}

    @cached_property
    def first(self) -> list[Topic]:
        """One more than can be told apart, if there are more."""
        return list(self.topics[: MOST_CHOICES + 1])

    @property
    def are_many(self) -> bool:
        return len(self.first) > MOST_CHOICES

    def profile_of(self, topic_id: int) -> Profile | None:
        return next(iter(self._current(list(self.topics.filter(pk=topic_id)))), None)

    @cached_property
    def distinct(self) -> list[Profile]:
        """Of namesakes in several studies, the best taught: they would leave each other's images unsure."""
        found = self._current(self.first[:MOST_CHOICES])
        by_labels = sorted(found, key=lambda profile: profile.relevant + profile.not_relevant)
        best = {profile.topic.title.casefold(): profile.pk for profile in by_labels}
        return [profile for profile in found if profile.pk in best.values()]

    def _current(self, topics: list[Topic]) -> list[Profile]:
        found = profiles.newest(topics)
        behind = [topic for topic in topics if not self._is_usable(found.get(topic.pk), topic)]
        opened = {study: self._open_study(study) for study in {topic.study for topic in behind}}
        if len(behind) > LEARNED_AT_ONCE:
            self.job = queue_learning(behind, self.collection.scope)
        else:
            for topic in behind:
                found[topic.pk] = profiles.update(opened[topic.study], profiles.examples_of(topic))
        return [found[topic.pk] for topic in topics if topic.pk in found and found[topic.pk].relevant]

    def _is_usable(self, profile: Profile | None, topic: Topic) -> bool:
        if not (profile and profiles.is_current(profile, topic)):
            return False
        return profile.fits.items() <= self._fits.items()

    @cached_property
    def _fits(self) -> dict[str, str]:
        return {index.descriptor: index.fit_key for index in self.collection.indexes.all()}

    def _open_study(self, study: Study) -> Opened:
        method = learning_of(study).method
        try:
            return open_search(self.collection, method, profiles.image_ids(study))
        except NotIndexed:
            self.needed = method
            raise

    def opened(self, profile: Profile) -> Opened:
        descriptors = tuple(sorted(profile.fits))
        if descriptors not in self._opened:
            self._opened[descriptors] = open_search(self.collection, "+".join(descriptors))
        return self._opened[descriptors]

    def model(self, profile: Profile) -> Model | None:
        return profiles.model_of(profile, self.opened(profile))

    def recognise(self, ask: QueryInput) -> Group:
        def fill(opened: Opened, models: list[Model]) -> NDArray:
            vectors = opened.queries([ask])[0].vectors
            return relevance.probabilities(models, vectors).mean(axis=1, keepdims=True)

        return next(
            group for group in self._groups(self._chances(self.distinct, 1, fill)) if len(group.places)
        )

    def groups(self, ids: NDArray[np.int64]) -> list[Group]:
        """Each category's places among the ids, in their order, and lastly the unsure ones."""
        return self._groups(self.chances(self.distinct, ids))

    def chances(self, chosen: Sequence[Profile], ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """(profiles, ids). An image that is not indexed yet has no chance."""

        def fill(opened: Opened, models: list[Model]) -> NDArray:
            corpus = opened.search.corpus
            if np.array_equal(ids, corpus.ids):
                whole: Mapping[str, Matrix] = {key: space.matrix for key, space in corpus.spaces.items()}
                return relevance.probabilities(models, whole)
            found = np.zeros((len(models), len(ids)), np.float32)
            if len(rows := corpus.rows_of(ids)):
                found[:, np.isin(ids, corpus.ids)] = relevance.probabilities(
                    models, corpus.query(rows).vectors
                )
            return found

        return self._chances(chosen, len(ids), fill)

    def _chances(
        self, chosen: Sequence[Profile], count: int, fill: Callable[[Opened, list[Model]], NDArray]
    ) -> NDArray[np.float32]:
        chances = np.zeros((len(chosen), count), np.float32)
        alike: dict[tuple[str, ...], dict[int, Model]] = defaultdict(dict)
        for place, profile in enumerate(chosen):
            if model := self.model(profile):
                alike[tuple(sorted(profile.fits))][place] = model
        for descriptors, models in alike.items():
            chances[list(models)] = fill(self._opened[descriptors], list(models.values()))
        return chances

    def _groups(self, chances: NDArray[np.float32]) -> list[Group]:
        recognised, best = relevance.recognise(chances), chances.max(axis=0, initial=0)
        groups = []
        for number, profile in [*enumerate(self.distinct), (UNSURE, None)]:
            places = np.flatnonzero(recognised == number)
            groups.append(Group(profile, places, best[places]))
        return groups
