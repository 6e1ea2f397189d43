"""What people may do on the site as a whole, and their API tokens."""

import secrets

from django.contrib.auth.models import Permission, User
from django.db import transaction
from django.db.models import QuerySet

from cbir_common.errors import InputError
from cbir_site.accounts.models import Token, fingerprint
from judging.regions.revisions import changed
from judging.setup.members import set_role
from judging.studies.models import Study
from retrieval.collections.services import share

SITE_ROLES = ("member", "researcher", "administrator")
MAX_TOKENS = 50


def administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def _research_permission() -> Permission:
    return Permission.objects.get_by_natural_key("add_collection", "retrieval", "collection")


def researchers() -> QuerySet[User]:
    return User.objects.filter(user_permissions=_research_permission())


@transaction.atomic
def set_site_role(user: User, site_role: str) -> None:
    """Researchers make collections and studies. A member has only the roles that studies give them."""
    if site_role != "administrator" and list(administrators().select_for_update(no_key=True)) == [user]:
        raise InputError("The site needs an administrator. Make somebody else one first.")
    user.is_superuser = user.is_staff = site_role == "administrator"
    user.save(update_fields=["is_superuser", "is_staff"])
    user.user_permissions.set([_research_permission()] if site_role == "researcher" else [])


@transaction.atomic
def remove(user: User) -> None:
    """The row stays, without a name or a way in, because judgments point to it and still count."""
    set_site_role(user, "member")
    for membership in user.memberships.select_related("study").order_by("study"):
        set_role(membership.study, user, None)
    for collection in user.owned_collections.all():
        share(collection, user, "none")
    user.tokens.all().delete()
    user.shared_collections.clear()
    user.username, user.is_active = f"removed user {user.pk}", False
    user.first_name = user.last_name = user.email = ""
    user.set_unusable_password()
    user.save()
    for study in Study.objects.filter(pk__in=user.sheets.values("study")).order_by("pk"):
        changed(study)


def create_token(user: User, name: str) -> str:
    if user.tokens.count() >= MAX_TOKENS:
        raise InputError(f"You have {MAX_TOKENS} tokens, which is the limit. Revoke one first.")
    secret = f"relevue_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, fingerprint=fingerprint(secret))
    return secret


def user_of_token(secret: str) -> User | None:
    return User.objects.filter(tokens__fingerprint=fingerprint(secret), is_active=True).first()
