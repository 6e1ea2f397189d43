"""The words that pages explain. Their one source is the manual's glossary."""

import re
from functools import cache

from django.conf import settings
from django.utils.html import format_html
from django.utils.text import slugify

_ENTRY = re.compile(r"^## (.+)\n\n((?:.+\n)+)", re.MULTILINE)


@cache
def entries() -> dict[str, tuple[str, str]]:
    """Each term's heading and first paragraph, by its anchor in the glossary."""
    text = (settings.MANUAL_DIR / "glossary.md").read_text(encoding="utf-8")
    return {slugify(name): (name, " ".join(says.split())) for name, says in _ENTRY.findall(text)}


def term(name: str, shown: str = "") -> str:
    """A word that opens its explanation, which terms.js shows.

    The explanation is an attribute, so that it is no part of the sentence or heading around the word.
    """
    anchor = slugify(name)
    return format_html(
        '<span class="explained"><button type="button" class="term" popovertarget="explanation" '
        'data-term="{}" data-name="{}" data-explanation="{}">{}</button></span>',
        anchor,
        *entries()[anchor],
        shown or name,
    )
