from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, Sum

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from retrieval.collections.access import existing
from retrieval.collections.models import Collection, Image
from retrieval.collections.pictures import present
from retrieval.collections.sources import tidy_name

NAME_LENGTH = 100


@transaction.atomic
def create_collection(name: str, owner: User | None = None, description: str = "") -> Collection:
    collection = Collection()
    describe(collection, name, description)
    collection.owners.set([owner] if owner else [])
    return collection


def describe(collection: Collection, name: str, description: str) -> None:
    name = name.strip()
    if not (0 < len(name) <= NAME_LENGTH and name.isprintable()):
        raise InputError(f"A collection's name needs 1 to {NAME_LENGTH} printable characters.")
    collection.name, collection.description = name, description
    try:
        with transaction.atomic():
            collection.save(update_fields=["name", "description"] if collection.pk else None)
    except IntegrityError as error:
        raise InputError(f"There is already a collection named “{name}”. Choose another name.") from error


def collection_named(name: str) -> Collection:
    if collection := existing().filter(name=name.strip()).first():
        return collection
    names = ", ".join(existing().values_list("name", flat=True)[:20])
    hint = f"There are: {names}." if names else "Make one with `relevue ingest`."
    raise InputError(f"There is no collection named “{name}”. {hint}")


def images_named(collection: Collection, names: Iterable[str]) -> dict[str, Image]:
    """By the names as they were given."""
    tidy = {name: tidy_name(name) for name in names}
    held = collection.images.filter(name__in=tidy.values()).select_related("blob")
    images = {image.name: image for image in held}
    if unknown := [name for name in tidy.values() if name not in images]:
        raise InputError(f"“{collection.name}” has no image named “{unknown[0]}”. Give its folder too.")
    return {name: images[tidy[name]] for name in tidy}


def user_named(username: str) -> User:
    if user := User.objects.filter(username__iexact=username.strip(), is_active=True).first():
        return user
    raise InputError(f"Nobody has the username “{username}”.")


@transaction.atomic
def share(collection: Collection, user: User, access: str) -> None:
    """`access` is "owner", "reader" or "none"."""
    Collection.objects.select_for_update(no_key=True).get(pk=collection.pk)
    was_owner = collection.owners.filter(pk=user.pk).exists()
    collection.owners.remove(user)
    collection.readers.remove(user)
    if access != "none":
        (collection.owners if access == "owner" else collection.readers).add(user)
    if was_owner and not collection.owners.exists():
        raise InputError(f"The collection “{collection}” needs an owner. Make somebody else one first.")


def duplicates(collection: Collection) -> QuerySet[Image]:
    """Images whose bytes are also in the collection under another name."""
    # Without statistics on a new collection, PostgreSQL would go through all of it for each image.
    # Adding 0 leaves it only the index on the bytes.
    same_bytes = Image.objects.filter(blob=OuterRef("blob")).exclude(pk=OuterRef("pk"))
    twins = same_bytes.alias(home=F("collection") + 0).filter(home=collection.pk)
    return (
        present(collection.images.all())
        .alias(twin=Subquery(twins.values("pk")[:1]))
        .filter(twin__isnull=False)
        .order_by("blob", "name")
    )


def count_duplicates(collection: Collection) -> int:
    repeated = (
        present(collection.images.all()).values("blob").annotate(copies=Count("*")).filter(copies__gt=1)
    )
    return repeated.aggregate(images=Sum("copies", default=0))["images"]


def with_covers(collections: QuerySet[Collection]) -> QuerySet[Collection]:
    """Adds the ids of three images. Ordered by content hash, they are as good as drawn at random."""
    images = present(Image.objects.filter(collection=OuterRef("pk"))).order_by("blob").values("pk")
    return collections.annotate(**{f"cover_{at}": Subquery(images[at : at + 1]) for at in range(3)})


def collection_revision(collection: Collection) -> str:
    return f"{collection.image_count}.{jobs.activity(collection.scope)}"
