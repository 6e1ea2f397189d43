from typing import Any

from django import template
from django.utils.html import format_html, format_html_join

from retrieval.collections.models import Collection

register = template.Library()

LETTERS_IN_A_BAR = 27


@register.simple_tag
def share_bar(shares: dict[str, float], colours: dict[str, str], what: str = "Share of the score") -> str:
    """One segment per descriptor, in the order and colours of the sliders."""
    ordered = [(key, shares[key], colour) for key, colour in colours.items() if key in shares]
    words = ", ".join(f"{key} {share:.0%}" for key, share, _ in ordered)
    segments = format_html_join(
        "",
        '<span style="--tone: {}; flex-grow: {}">{}</span>',
        ((colour, f"{share:.3f}", _label(key, share)) for key, share, colour in ordered if share >= 0.005),
    )
    bar = '<div class="shares" role="img" aria-label="{2}: {0}" title="{0}">{1}</div>'
    return format_html(bar, words, segments, what)


def _label(key: str, share: float) -> str:
    labels = (f"{key} {share:.0%}", f"{share:.0%}")
    return next((label for label in labels if len(label) + 0.5 <= share * LETTERS_IN_A_BAR), "")


@register.simple_tag
def index_statuses(collection: Collection) -> list[Any]:
    # Imported here, since every command loads the template tags and few need the descriptors.
    from retrieval.indexes.services import statuses

    return [status for status in statuses(collection) if status.index]
