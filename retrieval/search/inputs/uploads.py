"""Naming a picture that is in no collection, such as an upload or a sketch, in the address of a search."""

from contextlib import suppress

from django.core import signing

from cbir_common.errors import InputError
from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection


def _signer(collection: Collection) -> signing.Signer:
    return signing.Signer(salt=f"query picture in {collection.pk}", sep=".")


def picture_token(collection: Collection, blob: Blob) -> str:
    """Names an uploaded picture in an address. It is signed, so that no other stored picture can be named."""
    return _signer(collection).sign(blob.digest)


def token_blob(collection: Collection, token: str) -> Blob:
    with suppress(signing.BadSignature, Blob.DoesNotExist):
        if blobs.renew(digest := _signer(collection).unsign(token)):
            return Blob.objects.get(pk=digest)
    raise InputError(
        "The link's picture is not on this server. Upload it again: "
        f"a picture is removed after {blobs.KEEP_UNUSED_DAYS} days without use."
    )
