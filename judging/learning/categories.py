"""Topics with a profile, as categories to search, group and browse a collection by."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q
from numpy.typing import NDArray

from judging.learning import profiles
from judging.learning.models import Profile
from judging.learning.profile_jobs import follow
from judging.studies.access import studies_of
from judging.studies.models import Topic
from retrieval.collections.models import Collection
from retrieval.engine.feedback import relevance
from retrieval.engine.feedback.relevance import UNSURE, Model
from retrieval.engine.spaces import Matrix
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.services import Opened, open_search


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
        offered = Q(study__in=studies_of(user)) | Q(study__learning__shared=True)
        topics = Topic.objects.filter(offered, study__collection=collection)
        self.collection = collection
        self.profiles = list(profiles.newest(topics).filter(relevant__gt=0))
        self._opened: dict[tuple[str, ...], Opened] = {}

    @cached_property
    def distinct(self) -> list[Profile]:
        """Of namesakes in several studies, the best taught: they would leave each other's images unsure."""
        by_labels = sorted(self.profiles, key=lambda profile: profile.relevant + profile.not_relevant)
        best = {profile.topic.title.casefold(): profile.pk for profile in by_labels}
        return [profile for profile in self.profiles if profile.pk in best.values()]

    def opened(self, profile: Profile) -> Opened:
        descriptors = tuple(sorted(profile.fits))
        if descriptors not in self._opened:
            self._opened[descriptors] = open_search(self.collection, "+".join(descriptors))
        return self._opened[descriptors]

    def model(self, profile: Profile) -> Model | None:
        """None while the profile is being learned again, after a new fit of an index."""
        model = profiles.model_of(profile, self.opened(profile))
        if profile.widths and not model:
            follow(profile.topic)
        return model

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
