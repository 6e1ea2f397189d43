"""The list of hosts that the server may ask, for pictures and for an engine's results."""

from io import BytesIO

from cbir_common.errors import InputError
from retrieval.collections import blobs
from retrieval.collections.http import Client, target_of
from retrieval.collections.models import Blob, ImageHost


def listed() -> frozenset[str]:
    return frozenset(ImageHost.objects.values_list("address", flat=True))


def list_host(text: str) -> ImageHost:
    text = text.strip()
    try:
        target = target_of(
            text if "://" in text else f"{'http' if text.endswith(':80') else 'https'}://{text}"
        )
    except InputError:
        raise InputError(f"“{text}” is not a host such as images.example.org or example.org:8443.") from None
    if target.path != "/":
        raise InputError(f"A host is listed as a whole. Enter {target.address} alone, without a path.")
    return ImageHost.objects.get_or_create(address=target.address)[0]


def unlist_host(address: str) -> None:
    ImageHost.objects.filter(address=address).delete()


def fetch_picture(url: str) -> Blob:
    with Client(listed()) as client:
        content = client.download(url)
    return blobs.store(BytesIO(content), len(content), url[:200])
