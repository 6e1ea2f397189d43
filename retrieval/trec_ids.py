"""Names as ids in TREC lines, whose fields are split at white space."""

import re
from urllib.parse import quote, unquote


def encode_id(name: str) -> str:
    return re.sub(r"[\s%]", lambda character: quote(character[0]), name)


def decode_id(text: str) -> str:
    return unquote(text)
