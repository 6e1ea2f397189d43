"""Who is in a study's team."""

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from judging.judgments import queue
from judging.studies.access import RANKS
from judging.studies.locks import lock
from judging.studies.models import Membership, Role, Study


@transaction.atomic
def set_role(study: Study, user: User, role: str | None) -> None:
    """`None` ends the membership. The person's judgments stay, and still count."""
    lock(study)
    owners = study.memberships.filter(role=Role.OWNER)
    if role != Role.OWNER and list(owners.values_list("user", flat=True)) == [user.pk]:
        raise InputError(f"The study “{study}” needs an owner. Make somebody else one first.")
    held = study.memberships.filter(user=user).values_list("role", flat=True).first()
    if role:
        Membership.objects.update_or_create(study=study, user=user, defaults={"role": role})
    else:
        study.memberships.filter(user=user).delete()
        queue.release(user, study)
    _lower_in_residuals(study, user, held, role)


def _lower_in_residuals(study: Study, user: User, held: str | None, role: str | None) -> None:
    """A residual study shows the same pictures to a copy of the team, so what is lost here is lost there."""
    higher = RANKS[RANKS.index(Role(role)) + 1 :] if role else RANKS
    if held not in higher:
        return
    for copied in Membership.objects.filter(study__residual__source=study, user=user, role__in=higher):
        if not copied.study.memberships.filter(role=Role.OWNER).exclude(user=user).exists():
            for owner in study.memberships.filter(role=Role.OWNER):
                set_role(copied.study, owner.user, Role.OWNER)
        set_role(copied.study, user, role)
