"""A region of a query picture: how it is written, and how it is shown."""

import os
from contextlib import suppress
from pathlib import Path

from django.http import HttpResponse

from cbir_common.errors import InputError
from retrieval.collections import blobs, decoding
from retrieval.collections.models import Blob
from retrieval.search.inputs.query_inputs import QueryInput, Region, shown, whole_side

SIDE = 800
KEPT_PER_PICTURE = 64
WHOLE = (0.0, 0.0, 1.0, 1.0)


def region_of(text: str) -> Region | None:
    if not text:
        return None
    try:
        left, top, right, bottom = map(float, text.split(","))
        return QueryInput(region=(left, top, right, bottom)).region
    except ValueError:
        raise InputError(
            "A region is left,top,right,bottom as shares of the picture from 0 to 1, such as 0.1,0.2,0.6,0.9."
        ) from None


def respond(blob: Blob, region: Region | None) -> HttpResponse:
    """The caller has checked that the person may see this picture."""
    return decoding.respond(lambda: _kept(blob, region or WHOLE))


def _kept(blob: Blob, region: Region) -> Path:
    folder = blobs.crops_folder(blob.digest)
    path = folder / f"{','.join(map(str, region))}.jpg"
    if not blobs.is_made(path):
        # An address can name any region, so only a picture's latest crops are kept.
        with suppress(FileNotFoundError):
            for old in sorted(folder.glob("*.jpg"), key=os.path.getmtime)[: 1 - KEPT_PER_PICTURE]:
                old.unlink()
        blobs.make(path, blob.digest, whole_side(region, SIDE), lambda: shown(blob, region, SIDE), 85)
    return path
