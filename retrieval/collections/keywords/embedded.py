"""The keywords that photo software writes into a file: XMP subjects, IPTC keywords and Windows tags."""

from contextlib import suppress
from io import BytesIO
from typing import cast

from defusedxml import ElementTree
from PIL import ExifTags, Image, IptcImagePlugin
from PIL.ImageFile import ImageFile

from cbir_common.encodings import decoded
from cbir_common.errors import InputError
from retrieval.engine.formats import frames

XMP_SUBJECTS = ".//{http://purl.org/dc/elements/1.1/}subject//{http://www.w3.org/1999/02/22-rdf-syntax-ns#}li"
IPTC_KEYWORDS = (2, 25)


def keywords(content: bytes) -> list[str]:
    """Broken metadata yields no keywords, and is no reason to refuse the picture."""
    found: list[str] = []
    with suppress(InputError), frames.header(BytesIO(content)) as image:
        for read in (_xmp, _iptc, _windows):
            with suppress(*frames.DAMAGE, AttributeError):
                found += read(image)
    return found


def _xmp(image: Image.Image) -> list[str]:
    if not (packet := image.info.get("xmp")):
        return []
    return [item.text or "" for item in ElementTree.fromstring(packet.rstrip(b"\0 ")).iterfind(XMP_SUBJECTS)]


def _iptc(image: Image.Image) -> list[str]:
    fields = IptcImagePlugin.getiptcinfo(cast(ImageFile, image)) or {}
    words = fields.get(IPTC_KEYWORDS) or []
    return [decoded(word, "latin-1") for word in ([words] if isinstance(words, bytes) else words) if word]


def _windows(image: Image.Image) -> list[str]:
    # Asked for EXIF that it has not met yet, Pillow would decode a whole PNG to look for it.
    if "exif" not in image.info and image.format != "TIFF":
        return []
    return bytes(image.getexif().get(ExifTags.Base.XPKeywords, b"")).decode("utf-16-le").split(";")
