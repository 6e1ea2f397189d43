"""Who may do what in a study. To anyone who is not a member, a study does not exist."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404

from judging.studies.models import Kind, Membership, Role, Study, Topic
from retrieval.compiled import compiled
from retrieval.web import first_or_404

RANKS = [Role.ASSESSOR, Role.RESEARCHER, Role.OWNER]


def at_least(role: Role) -> list[Role]:
    return RANKS[RANKS.index(role) :]


@compiled
def _role(user_id: int, study_id: int) -> QuerySet[Membership, str]:
    return Membership.objects.filter(study=study_id, user=user_id).values_list("role", flat=True)


@compiled
def _study(study_id: int) -> QuerySet[Study]:
    return Study.objects.filter(pk=study_id)


@compiled
def _topic(study_id: int, topic_id: int) -> QuerySet[Topic]:
    return Topic.objects.filter(study=study_id, pk=topic_id)


def role_in(user: User, study_id: int) -> str | None:
    if user.is_superuser:
        return Role.OWNER
    return next(iter(_role(user.pk, study_id)), None)


def require(user: User, study_id: int, role: Role) -> None:
    held = role_in(user, study_id)
    if held is None:
        raise Http404
    if held not in at_least(role):
        who = "an owner" if role == Role.OWNER else "a researcher"
        raise PermissionDenied(f"Only {who} of the study can do this.")


def any_study_for(user: User, study_id: int, role: Role = Role.RESEARCHER) -> Study:
    """For what studies of every kind have: settings, members and the list of runs."""
    require(user, study_id, role)
    return first_or_404(_study(study_id))


def study_for(user: User, study_id: int, role: Role = Role.RESEARCHER, kind: Kind = Kind.RELEVANCE) -> Study:
    study = any_study_for(user, study_id, role)
    if study.kind != kind:
        raise Http404
    return study


def topic_for(user: User, study_id: int, topic_id: int, role: Role = Role.RESEARCHER) -> Topic:
    study = study_for(user, study_id, role)
    topic = first_or_404(_topic(study_id, topic_id))
    topic.study = study
    return topic


def studies_of(user: User, role: Role = Role.RESEARCHER) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    return Study.objects.filter(memberships__user=user, memberships__role__in=at_least(role))


def researched_collections(user: User) -> QuerySet[Study, dict[str, int]]:
    """A study's researchers may browse and search its collection. Its assessors may not."""
    return studies_of(user).values("collection")  # type: ignore[return-value]
