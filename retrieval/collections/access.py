"""Who may see and change a collection."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.module_loading import import_string

from retrieval.collections.models import Collection

RESEARCH_PERMISSION = "retrieval.add_collection"


def existing() -> QuerySet[Collection]:
    return Collection.objects.filter(deleted=False)


def owned_by(user: User) -> QuerySet[Collection]:
    return existing() if user.is_superuser else existing().filter(owners=user)


def visible_to(user: User) -> QuerySet[Collection]:
    """Other apps let people in through `COLLECTION_GRANTS`: functions from a user to collection ids."""
    if user.is_superuser:
        return existing()
    grants = [
        Collection.owners.through.objects.filter(user=user).values("collection"),
        Collection.readers.through.objects.filter(user=user).values("collection"),
        *(import_string(grant)(user) for grant in settings.COLLECTION_GRANTS),
    ]
    return existing().filter(Q(*(Q(pk__in=ids) for ids in grants), _connector=Q.OR))


def owns(user: User, collection: Collection) -> bool:
    return user.is_superuser or collection.owners.filter(pk=user.pk).exists()


def readable_collection(user: User, collection_id: int) -> Collection:
    return get_object_or_404(visible_to(user), pk=collection_id)


def owned_collection(user: User, collection_id: int) -> Collection:
    collection = readable_collection(user, collection_id)
    if not owns(user, collection):
        raise PermissionDenied("Only an owner of the collection can do this.")
    return collection


def require_researcher(user: User) -> None:
    if not user.has_perm(RESEARCH_PERMISSION):
        raise PermissionDenied("Only researchers can do this. An administrator can make you one.")


def require_administrator(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("Only an administrator can do this.")
