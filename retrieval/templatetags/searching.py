from typing import Any

from django import template
from django.utils.html import format_html, format_html_join

from retrieval.collections.models import Collection

register = template.Library()

LEGIBLE_SHARE = 0.14


@register.simple_tag
def share_bar(shares: dict[str, float], colours: dict[str, str]) -> str:
    """One segment per descriptor, in the order and colours of the sliders."""
    ordered = [(key, shares[key], colour) for key, colour in colours.items() if key in shares]
    words = ", ".join(f"{key} {share:.0%}" for key, share, _ in ordered)
    segments = format_html_join(
        "",
        '<span style="--tone: {}; flex-grow: {}">{}</span>',
        ((colour, f"{share:.3f}", f"{share:.0%}" * (share >= LEGIBLE_SHARE)) for _, share, colour in ordered),
    )
    bar = '<div class="shares" role="img" aria-label="Share of the score: {0}" title="{0}">{1}</div>'
    return format_html(bar, words, segments)


@register.simple_tag
def index_statuses(collection: Collection) -> list[Any]:
    # Imported here, since every command loads the template tags and few need the descriptors.
    from retrieval.indexes.services import statuses

    return [status for status in statuses(collection) if status.index]
