"""An assessor's work in all studies."""

from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.web import Request, page_of, whole_numbers
from judging.judgments import work
from judging.regions import queue as drawing_queue
from judging.studies import access
from judging.studies.models import Kind, Query, Role, Study, Topic

FIRST_CARDS = 12
PAGE_SIZE = 48


@dataclass
class Section:
    study: Study
    left: list[int]
    done: list[int]
    cards: list[tuple[Topic | None, work.Progress]] = field(default_factory=list)

    @property
    def total(self) -> int:
        return len(self.left) + len(self.done)


def _sections(user: User, studies: list[Study]) -> list[Section]:
    ids = [study.pk for study in studies]
    left, begun = work.open_topics(user.pk, ids), work.begun_topics(user.pk, ids)
    return [Section(one, left[one.pk], sorted(set(begun[one.pk]) - set(left[one.pk]))) for one in studies]


def _add_cards(user: User, sections: list[Section], topic_ids: list[int]) -> None:
    pictured = Query.objects.filter(withdrawn=False).exclude(blob=None)[:3]
    topics = Topic.objects.prefetch_related(Prefetch("queries", pictured, "cover_queries")).in_bulk(topic_ids)
    progress, by_study = work.progress(user.pk, topic_ids), {one.study.pk: one for one in sections}
    for pk in topic_ids:
        if pk in topics and pk in progress:
            by_study[topics[pk].study_id].cards.append((topics[pk], progress[pk]))


def my_queue(request: Request) -> HttpResponse:
    """The first topics of each study, those with work before those that are done."""
    if chosen := request.GET.get("study"):
        return _one_study(request, access.study_for(request.user, whole_numbers([chosen])[0], Role.ASSESSOR))
    sections = _sections(request.user, list(access.studies_of(request.user, Role.ASSESSOR).order_by("-pk")))
    _add_cards(request.user, sections, [pk for one in sections for pk in (one.left + one.done)[:FIRST_CARDS]])
    for one in sections:
        if (
            one.study.kind == Kind.REGIONS
            and (drawn := drawing_queue.progress(one.study, request.user)).total
        ):
            one.cards.append((None, drawn))
    return render(request, "judgments/queue.html", {"sections": [one for one in sections if one.cards]})


def _one_study(request: Request, study: Study) -> HttpResponse:
    [section] = _sections(request.user, [study])
    states = {"left": section.left, "done": section.done}
    listed = states.get(request.GET.get("show", ""), section.left + section.done)
    if words := request.GET.get("q", "").replace("\0", "").strip():
        found = set(study.topics.filter(title__icontains=words).values_list("pk", flat=True))
        listed = [pk for pk in listed if pk in found]
    page = page_of(request, listed, PAGE_SIZE)
    _add_cards(request.user, [section], list(page))
    return render(request, "judgments/study_queue.html", {"section": section, "study": study, "page": page})
