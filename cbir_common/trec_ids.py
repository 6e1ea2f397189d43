"""Names as ids in TREC lines, whose fields are split at white space."""

import re
from urllib.parse import quote, unquote


def encode_id(name: str) -> str:
    return re.sub(r"[\s%]", lambda character: quote(character[0]), name)


def as_id(cell: str) -> str:
    """A table's cell as an id. Without white space it may be one already."""
    return encode_id(cell.strip()) if len(cell.split()) > 1 else cell.strip()


def decode_id(text: str) -> str:
    return unquote(text)
