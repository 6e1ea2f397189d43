"""Query images given by address, and the list of hosts that they may come from."""

from io import BytesIO

from cbir_common.errors import InputError
from retrieval.collections import blobs
from retrieval.collections.models import Blob
from retrieval.search.inputs.download import download, target_of
from retrieval.search.inputs.models import ImageHost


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
    content = download(url, set(ImageHost.objects.values_list("address", flat=True)))
    return blobs.store(BytesIO(content), len(content), url[:200])
