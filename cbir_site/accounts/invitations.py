"""Links that stand in for mail: whoever may invite somebody hands them one."""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_site.accounts import people
from cbir_site.accounts.models import Invitation, Purpose, fingerprint
from judging.setup.members import set_role
from judging.studies import access
from judging.studies.models import Membership, Role

LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(days=1)
SPENT = (
    "This link has been used, has expired or was revoked. Ask the person who gave it to you for a new one."
)


def invite(purpose: str, author: User | None, **details: Any) -> str:
    secret = secrets.token_urlsafe(32)
    expires = timezone.now() + (RESET_LIFETIME if purpose == Purpose.RESET else LIFETIME)
    invitation = Invitation(
        fingerprint=fingerprint(secret), purpose=purpose, author=author, expires=expires, **details
    )
    if not _is_authorised(invitation):
        raise PermissionDenied("Only an administrator can make this link.")
    invitation.save()
    return secret


def invite_first_administrator() -> str | None:
    """Each start replaces the link, until there is an administrator."""
    Invitation.objects.filter(purpose=Purpose.FIRST_ADMINISTRATOR, used=None).delete()
    return None if people.administrators().exists() else invite(Purpose.FIRST_ADMINISTRATOR, None)


def _is_authorised(invitation: Invitation) -> bool:
    """Asked when a link is made and again when it is used, since roles change in between."""
    author = invitation.author
    if invitation.purpose == Purpose.FIRST_ADMINISTRATOR:
        return not people.administrators().exists()
    if not (author and author.is_active) or (invitation.user and not invitation.user.is_active):
        return False
    if author.is_superuser:
        return True
    if invitation.study_id:
        return access.role_in(author, invitation.study_id) == Role.OWNER
    return resettable(author).filter(pk=invitation.user_id or 0).exists()


def resettable(owner: User) -> QuerySet[User]:
    """A reset link opens the whole account, so it must open nothing that the owner does not already have."""
    if owner.is_superuser:
        return User.objects.all()
    invited = Invitation.objects.filter(author=owner, user=OuterRef("pk"), made_account=True)
    other_roles = Membership.objects.filter(user=OuterRef("pk")).exclude(
        role=Role.ASSESSOR, study__in=access.studies_of(owner, Role.OWNER)
    )
    return User.objects.filter(
        Exists(invited),
        ~Exists(other_roles),
        is_staff=False,
        is_superuser=False,
        user_permissions=None,
        groups=None,
        owned_collections=None,
        shared_collections=None,
    )


def find(secret: str) -> Invitation:
    invitation = Invitation.objects.filter(fingerprint=fingerprint(secret)).first()
    if not (invitation and invitation.is_open and _is_authorised(invitation)):
        raise InputError(SPENT)
    return invitation


def accepted_by(secret: str) -> User | None:
    used = Invitation.objects.filter(fingerprint=fingerprint(secret), used__isnull=False).first()
    return used.user if used else None


@transaction.atomic
def accept(invitation: Invitation, who: "User | UserCreationForm[User] | SetPasswordForm[User]") -> User:
    """`who` is a signed-in user, or a valid form that makes an account or sets its password."""
    if not Invitation.objects.filter(pk=invitation.pk, used=None).update(used=timezone.now()):
        raise InputError(SPENT)
    user = who if isinstance(who, User) else who.save()
    Invitation.objects.filter(pk=invitation.pk).update(
        user=user, made_account=isinstance(who, UserCreationForm)
    )
    if invitation.purpose == Purpose.RESET:
        user.tokens.all().delete()
        Invitation.objects.filter(purpose=Purpose.RESET, user=user, used=None).delete()
    elif invitation.study:
        held = invitation.study.memberships.filter(user=user, role__in=access.at_least(Role(invitation.role)))
        if not held.exists():
            set_role(invitation.study, user, invitation.role)
    elif not user.is_superuser:
        people.set_site_role(
            user, "researcher" if invitation.purpose == Purpose.RESEARCHER else "administrator"
        )
    return user
