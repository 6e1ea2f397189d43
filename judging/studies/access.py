"""Who may do what in a study. To anyone who is not a member, a study does not exist."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from cbir_common.database.statements import execute
from cbir_common.errors import InputError
from judging.studies.models import Kind, Role, Study, Topic

RANKS = [Role.ASSESSOR, Role.RESEARCHER, Role.OWNER]


def at_least(role: Role) -> list[Role]:
    return RANKS[RANKS.index(role) :]


def role_in(user: User, study_id: int) -> str | None:
    if user.is_superuser:
        return Role.OWNER
    sql = "SELECT role FROM judging_membership WHERE study_id = %s AND user_id = %s"
    # As in a queryset, an id that no column can hold matches nothing.
    rows = execute(sql, [study_id, user.pk]) if study_id.bit_length() < 64 else []
    return rows[0][0] if rows else None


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
    return get_object_or_404(Study, pk=study_id, deleted=False, arrival="")


def study_for(user: User, study_id: int, role: Role = Role.RESEARCHER, kind: Kind = Kind.RELEVANCE) -> Study:
    study = any_study_for(user, study_id, role)
    if study.kind != kind:
        raise Http404
    return study


def topic_for(user: User, study_id: int, topic_id: int, role: Role = Role.RESEARCHER) -> Topic:
    return get_object_or_404(study_for(user, study_id, role).topics, pk=topic_id)


def require_whole_history(study: Study) -> None:
    """For whatever lists judgments, whether they count or not."""
    if study.judges.exclude(arrival="").exists():
        raise InputError("Labels are being imported into the study. Try again when that is done.")


def studies_of(user: User, role: Role = Role.RESEARCHER) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.filter(deleted=False, arrival="")
    return Study.objects.filter(memberships__user=user, memberships__role__in=at_least(role))


def researched_collections(user: User) -> QuerySet[Study, dict[str, int]]:
    """A study's researchers may browse and search its collection. Its assessors may not."""
    return studies_of(user).values("collection")  # type: ignore[return-value]
