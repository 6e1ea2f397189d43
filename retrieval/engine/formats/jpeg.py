"""Telling a JPEG file that was cut from one that only lacks its end marker, as phone panoramas do."""

import io
import re
from typing import BinaryIO

from PIL import Image

from cbir_common.errors import InputError

END = b"\xff\xd9"
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Ends the coded pixels. The bytes left out are stuffing, restarts and fill."""
READ_AHEAD = b"\xff\x00" * 8
"""libjpeg looks this far past the last pixel. All ones are no valid code, so they complete no picture."""


def with_end(file: BinaryIO, progressive: bool) -> BinaryIO | None:
    """A copy with the end marker that the file lacks, if it does. `file` stands at the first coded pixel."""
    start = file.tell()
    file.seek(-len(END), io.SEEK_END)
    if file.read() == END:
        return None
    file.seek(0)
    content = file.read()
    marker = MARKER.search(content, start)
    if not (progressive or (marker and marker[0] == END)):
        # An interrupted download can be full of zeros, which libjpeg would paint as if they were data.
        pixels = content[: marker.start() if marker else None]
        pixels = pixels[: len(pixels.rstrip(b"\0")) + 1]
        if _is_whole(pixels):
            return io.BytesIO(pixels + END)
    if content.find(END, start) < 0:
        raise InputError("the image is truncated: its end is missing")
    return None


def _is_whole(content: bytes) -> bool:
    """With no marker to stop at, the decoder fails unless it reaches the last row."""
    with Image.open(io.BytesIO(content + READ_AHEAD), formats=["JPEG"]) as image:
        image.draft("L", (1, 1))
        try:
            image.load()
        except OSError:
            return False
    return True
