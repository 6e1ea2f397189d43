"""Tags and filters that every template has."""

import math
from datetime import timedelta
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from cbir_common import charts, extras
from cbir_common.jobs import services as jobs
from cbir_common.navigation import Navigation
from cbir_common.wording import counted

register = template.Library()
register.filter(counted)


@register.simple_tag(takes_context=True)
def tab(context: template.Context, label: str, name: str, *args: Any, also: str = "", keep: str = "") -> str:
    """A navigation link, marked on its own page and on pages whose URL name starts with a word of `also`.

    It passes on the parameters of this page's address that `keep` names.
    """
    match, asked = context["request"].resolver_match, context["request"].GET
    query = {key: asked[key] for key in keep.split() if asked.get(key)}
    here = (match and match.url_name) or ""
    return _link(
        label, reverse(name, args=args, query=query), here == name or here.startswith(tuple(also.split()))
    )


@register.inclusion_tag("parts/tabs.html", takes_context=True)
def tabs(context: template.Context, navigation: Navigation, pk: int, label: str) -> dict[str, Any]:
    """The tabs, and a heading for the page. A view that serves two places says which, as `belongs_to`."""
    match = context["request"].resolver_match
    current, place = navigation.locate(context.get("belongs_to") or (match and match.url_name) or "")
    shown = {"tabs": navigation.tabs, "current": current, "place": place, "pk": pk, "label": label}
    return shown | {"is_front": bool(match) and match.url_name == place.url_name}


@register.simple_tag(takes_context=True)
def section(context: template.Context, label: str, name: str) -> str:
    """A navigation link, marked on every page below its address."""
    return _link(label, reverse(name), context["request"].path.startswith(reverse(name)))


def _link(label: str, url: str, current: bool) -> str:
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if current else "false", label)


@register.inclusion_tag("jobs/list.html", takes_context=True)
def job_list(context: template.Context, scope: str, *groups: str, done: int = 0) -> dict[str, Any]:
    shared = {name: context.get(name) for name in ("user", "csrf_token", "collection")}
    return {"jobs": jobs.listed(scope, groups, done), **shared}


@register.inclusion_tag("parts/chart.html")
def chart(figure: charts.Figure, element_id: str, title: str, note: str = "") -> dict[str, Any]:
    height = figure.get("layout", {}).get("height", 320)
    return {
        "figure": charts.to_json(figure),
        "id": element_id,
        "title": title,
        "note": note,
        "height": height,
    }


@register.filter
def with_remedy(message: str, user: Any) -> str:
    return extras.with_remedy(message) if user.is_superuser else message


@register.filter
def percent(share: float | None) -> str:
    """Never rounds to 0% or 100%: "100% judged" must mean all."""
    if share is None or share != share:
        return "–"
    decimals = math.ceil(-math.log10(share * 100)) if 0 < share < 0.0095 else 0
    return f"{min(share, 0.99) if share < 1 else share:.{decimals}%}"


@register.filter
def score(value: float | None) -> str:
    return "–" if value is None or value != value else f"{value:z.3f}"


@register.filter
def duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
