"""What studies add to the Search page: categories, and saving its marks as judgments."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from django.contrib.auth.models import User
from django.db.models import QuerySet

from judging.feedback.categories import Categories
from judging.feedback.models import Profile
from judging.judgments.models import verdict_of
from judging.judgments.recording import Mark, record
from judging.studies.access import studies_of
from judging.studies.models import Kind, Topic
from retrieval.collections.models import Collection, Image
from retrieval.engine import methods
from retrieval.errors import InputError
from retrieval.feedback.services import Feedback, Verdicts
from retrieval.search.services import Hit
from retrieval.search.state import Section, State
from retrieval.web import Request

AUTOMATIC = "auto"
STARTERS = 24


def markable_topics(user: User, collection: Collection) -> QuerySet[Topic]:
    studies = studies_of(user).filter(collection=collection, kind=Kind.RELEVANCE)
    return Topic.objects.filter(study__in=studies).select_related("study").order_by("study", "pk")


def save_marks(topic: Topic, verdicts: Verdicts, user: User) -> int:
    """As judgments that are not blind. Returns how many: images that are not in the study are passed over."""
    held = topic.study.all_images.filter(pk__in=verdicts).values_list("pk", flat=True)
    return len(record(topic, [(image, Mark(verdict_of(verdicts[image]))) for image in held], user))


def apply_category(request: Request, state: State) -> None:
    categories = Categories(request.user, state.collection)
    wanted = state.params.get("topic", "")
    state.context |= {
        "categories": categories.profiles,
        "category_wanted": wanted,
        "markable_topics": markable_topics(request.user, state.collection),
    }
    if state.params.get("group") and categories.profiles:
        state.sections = partial(_sections, categories)
    if wanted == AUTOMATIC:
        if state.ask and categories.profiles:
            state.context["recognised"] = recognised = categories.recognise(state.ask)
            if recognised.profile:
                _search_under(recognised.profile, categories, state)
    elif wanted:
        profile = next((one for one in categories.profiles if str(one.topic_id) == wanted), None)
        if not profile:
            raise InputError("The link's category has no profile yet, or is not open to you. Choose another.")
        _search_under(profile, categories, state)


def _search_under(profile: Profile, categories: Categories, state: State) -> None:
    state.method, state.sliders = methods.parse(profile.method), {}
    state.refine = Feedback(model=categories.model(profile))
    state.context |= {"profile": profile, "profile_weights": state.method.weights}
    if not state.ask and state.allowed is None:
        ids = categories.opened(profile).search.corpus.ids
        likeliest = ids[np.argsort(-categories.chances([profile], ids)[0])[:STARTERS]].tolist()
        images = Image.objects.in_bulk(likeliest)
        state.context["starters"] = [images[image] for image in likeliest]


def _sections(categories: Categories, hits: Sequence[Hit]) -> list[Section]:
    """The category of the best result comes first."""
    groups = categories.groups(np.array([hit.image.pk for hit in hits], np.int64))
    found = sorted(
        (one for one in groups if len(one.places)), key=lambda one: (not one.profile, one.places[0])
    )
    return [Section(one.title, [(at + 1, hits[at]) for at in one.places.tolist()]) for one in found]
