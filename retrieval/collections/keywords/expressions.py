"""Keyword expressions such as `(rose OR tulip*) NOT "black and white"`."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from cbir_common.errors import InputError

MAX_LENGTH = 1000
MAX_TOKENS = 100
OPERATORS = ("AND", "OR", "NOT")
_TOKEN = re.compile(r'"[^"]*"|[()"]|[^\s()"]+')
_ACCENTS = re.compile("(?<=[a-z\u00df-\u024f\u0370-\u03ff])[\u0300-\u036f]+")
_PLAIN = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})


def normalised(text: str) -> str:
    """The words of a keyword, without regard to case or to the punctuation between them."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split())


def unaccented(words: str) -> str:
    """Normalised words as they are compared. Only Latin and Greek lose marks: elsewhere they make letters."""
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", words))).translate(
        _PLAIN
    )


@dataclass(frozen=True)
class Term:
    words: str
    is_prefix: bool


@dataclass(frozen=True)
class Selection:
    """Images by id or, when `inverted`, all but those: NOT never has to list a collection."""

    ids: frozenset[int]
    inverted: bool = False

    def __invert__(self) -> "Selection":
        return Selection(self.ids, not self.inverted)

    def __and__(self, other: "Selection") -> "Selection":
        if self.inverted:
            return Selection(self.ids | other.ids, True) if other.inverted else other & self
        return Selection(self.ids - other.ids if other.inverted else self.ids & other.ids)

    def __or__(self, other: "Selection") -> "Selection":
        return ~(~self & ~other)


def select(expression: str, look_up: Callable[[Term], frozenset[int]]) -> Selection:
    """NOT binds tightest, then AND, which may be left out, then OR."""
    tokens = _TOKEN.findall(re.sub("[“”„]", '"', expression[:MAX_LENGTH]))[::-1]
    if len(expression) > MAX_LENGTH or len(tokens) > MAX_TOKENS:
        raise InputError(
            f"Keywords: use at most {MAX_LENGTH:,} characters and {MAX_TOKENS} words and brackets."
        )

    def take(wanted: str) -> bool:
        return bool(tokens and tokens[-1].upper() == wanted and tokens.pop())

    def either() -> Selection:
        found = both()
        while take("OR"):
            found |= both()
        return found

    def both() -> Selection:
        found = single()
        while tokens and tokens[-1].upper() not in ("OR", ")"):
            take("AND")
            found &= single()
        return found

    def single() -> Selection:
        if take("NOT"):
            return ~single()
        if take("("):
            found = either()
            if not take(")"):
                raise InputError("Keywords: a bracket is opened but not closed.")
            return found
        if not tokens:
            raise InputError("Keywords: a keyword is missing at the end.")
        return Selection(look_up(_term(tokens.pop())))

    found = either()
    if tokens:
        raise InputError("Keywords: a bracket is closed but was not opened.")
    return found


def _term(token: str) -> Term:
    if token == '"':
        raise InputError("Keywords: a quotation mark is opened but not closed.")
    if token.startswith(("-", "!")):
        raise InputError(f"Keywords: to leave a keyword out, write NOT before it instead of “{token[0]}”.")
    if token.upper() in OPERATORS or not (words := normalised(token)):
        raise InputError(f"Keywords: a keyword is missing at “{token}”. Join keywords with AND, OR or NOT.")
    return Term(unaccented(words), token.rstrip('"').endswith("*"))
